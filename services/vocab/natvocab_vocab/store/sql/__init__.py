"""Speaking to SQLite and PostgreSQL, whatever the tables hold."""
