"""Models fitted to one teacher's labels, and their predictions."""
