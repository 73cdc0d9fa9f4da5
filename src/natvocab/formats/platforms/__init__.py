"""Annotation platforms' own formats. A file, a webhook and a pull all go through these decoders."""
