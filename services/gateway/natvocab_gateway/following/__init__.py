"""Keeping datasets in step with platforms, in turns with the other gateways."""
