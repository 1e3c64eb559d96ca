"""Threads, progress, caching, memory limits and asset paths."""
