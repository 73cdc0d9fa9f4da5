"""Long runs that disturb a suite or watch it, and fail if its result is not that of a build."""
