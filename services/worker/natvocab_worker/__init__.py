"""The Celery worker. It passes tables between the services without opening them, so it stays small."""
