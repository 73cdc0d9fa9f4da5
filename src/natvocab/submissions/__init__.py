"""Annotators' work, whichever way it arrives: what identifies it, which version counts, and what is valid.

This package knows nothing of file formats, protobuf or SQL. `model` has the type that the rest works on.
"""
