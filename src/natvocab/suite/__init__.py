"""The whole suite on one machine: which processes it has, and keeping them running."""
