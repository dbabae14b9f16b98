"""Background jobs stored as database rows. The broker only notifies workers."""
