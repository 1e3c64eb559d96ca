"""One module or package for each page. A tab is a function from State to View."""
