"""The gRPC API from both sides: the client, the messages' conversions, and what every server shares."""
