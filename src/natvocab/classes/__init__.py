"""Class lists: drafting, reading, casting to them, and freezing them as releases."""
