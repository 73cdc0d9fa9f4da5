"""The embedder service: patch features, more specific labels and zero-shot classes."""
