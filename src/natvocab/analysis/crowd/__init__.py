"""The annotators: how exhaustive, how specific and how alike they are (NV 4.2)."""
