"""The rules that produce comment candidates, by topic."""
