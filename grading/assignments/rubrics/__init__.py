"""Bundled and custom rubrics, and the rubric editor."""
