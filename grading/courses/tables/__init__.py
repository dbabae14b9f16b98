"""Staged table uploads and their parsing options, shared by rosters, imports and training."""
