"""The pages for authentication and site administration."""
