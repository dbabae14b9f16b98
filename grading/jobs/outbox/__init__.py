"""Transactional outbox: requests to other systems are stored, then delivered by a worker."""
