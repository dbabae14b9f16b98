"""Teachers' reviews, their releases, and the resulting grades."""
