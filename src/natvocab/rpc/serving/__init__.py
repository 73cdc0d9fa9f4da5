"""What every server process shares: gRPC, health checks, logs, the queue and background work."""
