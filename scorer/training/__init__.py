"""Train a bundle from labeled essays and a recipe."""
