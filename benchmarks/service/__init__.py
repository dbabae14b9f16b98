"""The whole service under load: `python -m benchmarks.service`."""
