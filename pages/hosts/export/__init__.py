"""The exporter: it writes the static site, whose Python side is `pages.hosts.browser`."""
