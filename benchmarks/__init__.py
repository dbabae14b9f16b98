"""Benchmarks that produce the published metrics. Run each as `python -m benchmarks.NAME`."""
