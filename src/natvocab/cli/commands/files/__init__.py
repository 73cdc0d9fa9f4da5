"""Commands that make a build's folder or work on one."""
