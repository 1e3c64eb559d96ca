"""Lessons in a session: their files, the current step, and the student's answers."""
