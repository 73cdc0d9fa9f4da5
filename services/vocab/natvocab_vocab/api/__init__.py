"""The gRPC services. Each decodes a request, calls the store and encodes the answer."""
