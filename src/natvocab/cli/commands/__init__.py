"""A module a command, in a folder for each heading of `natvocab --help`."""
