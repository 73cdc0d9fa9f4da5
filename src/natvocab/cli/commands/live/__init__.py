"""Commands that run the suite, feed it and read it."""
