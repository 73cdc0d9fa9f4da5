"""Who may make which call, how often, and over what kind of connection."""
