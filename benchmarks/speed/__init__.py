"""Measures the library's scoring speed, and the score drift of int8."""
