"""The static site's host: what runs under Pyodide, called from assets/web/hosts/static."""
