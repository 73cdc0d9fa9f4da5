"""Which objects to collect names for, and which to keep afterwards (MN 4)."""
