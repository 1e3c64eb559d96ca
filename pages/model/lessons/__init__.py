"""Lessons as plain data, and the parser of their files. The format is in docs/lessons.md."""
