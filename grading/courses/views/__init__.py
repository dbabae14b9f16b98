"""The pages for courses and their members."""
