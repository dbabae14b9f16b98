"""Fault-injection tests of a running installation. See docs/architecture.md."""
