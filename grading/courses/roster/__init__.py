"""Roster files: parsing, matching rows to accounts, and enrollment."""
