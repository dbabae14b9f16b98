"""The pages for a user's own data and for a teacher's deletions."""
