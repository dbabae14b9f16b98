"""Essay imports by teachers: LMS zip downloads, tables and single documents."""
