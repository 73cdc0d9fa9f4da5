"""How people name objects, and how a model does (MN 5, 6)."""
