"""Everything that is timed. Run it with `make bench`, with nothing else running."""
