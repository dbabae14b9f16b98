"""Trains the advisory classifiers and word statistics, on training splits only."""
