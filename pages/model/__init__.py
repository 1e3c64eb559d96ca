"""Typed plain data: settings, state, pages, views, figures and lessons."""
