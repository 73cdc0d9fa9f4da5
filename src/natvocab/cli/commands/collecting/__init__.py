"""Commands that bring annotations in, from the console or a platform."""
