"""Assignments and their rubrics."""
