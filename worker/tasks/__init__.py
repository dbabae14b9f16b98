"""One Celery task for each queue."""
