"""What people and the embedder make of the result. None of it changes what the stream computes."""
