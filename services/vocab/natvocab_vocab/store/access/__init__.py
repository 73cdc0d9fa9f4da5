"""Secrets: users' tokens, and the gateways' connections to platforms."""
