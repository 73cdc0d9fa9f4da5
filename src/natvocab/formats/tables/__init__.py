"""From Sheets and Exports to one checked table of marks."""
