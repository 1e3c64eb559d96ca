"""Hosts carry events to a session and frames back to the browser."""
