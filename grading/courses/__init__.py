"""Courses, sections and memberships."""
