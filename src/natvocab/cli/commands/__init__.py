"""The subcommands. Each parses its options, calls the library or the client, and prints."""
