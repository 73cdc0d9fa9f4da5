"""Strings in other languages than English, read onto the same entities."""
