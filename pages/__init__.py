"""The dashboard: what the pages show, and the hosts that deliver them."""
