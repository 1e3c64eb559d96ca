"""From a view to a frame: HTML, figure specifications and downloads."""
