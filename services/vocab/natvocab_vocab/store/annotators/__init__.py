"""The people who annotate: their links, their tasks, and their erasure."""
