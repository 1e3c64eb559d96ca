"""Image sets, downloads, drawings, example points and users' tables."""
