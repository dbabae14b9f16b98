"""Backups as one zip archive, portable between databases and file storages.

An archive contains `tables/NAME.jsonl` with one row per line, `files/`, `secret-key` and
`manifest.json`. The code is independent of the apps, so new tables and files need no changes.
"""
