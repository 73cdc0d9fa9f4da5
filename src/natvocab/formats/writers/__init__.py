"""Results as files: CSV, a whole folder at once, and the formats of other tools."""
