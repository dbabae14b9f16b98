"""Trains the bundled MTAA models and measures their accuracy."""
