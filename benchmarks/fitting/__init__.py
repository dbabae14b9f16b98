"""Measures the accuracy, self-reported metrics and speed of `scorer.fitting`."""
