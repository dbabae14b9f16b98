"""Operations: health checks, metrics, process supervision, backup and restore."""
