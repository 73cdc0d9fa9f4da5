"""Options that several commands share, so that a flag is defined once."""
