"""The API for submissions and drafts."""
