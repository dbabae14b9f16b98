"""Read-only class statistics, charts, exports and printable feedback sheets."""
