"""Pulling from a platform, and setting up its project and webhook."""
