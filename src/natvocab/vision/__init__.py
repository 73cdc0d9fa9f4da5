"""Features of image patches, more specific labels (NV 3.7) and zero-shot classes (NV 5)."""
