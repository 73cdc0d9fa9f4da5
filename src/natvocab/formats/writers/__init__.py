"""Results in the formats of other tools. Each writer takes the tables of a result."""
