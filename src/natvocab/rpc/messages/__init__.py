"""The library's tables and files as messages, and back. Clients and servers share these."""
