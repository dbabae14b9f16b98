"""Submissions, their scoring jobs, and the results that models give them."""
