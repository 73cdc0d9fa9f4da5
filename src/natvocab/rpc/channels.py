"""Connections to a service."""

import grpc

# The id of the batch that a call works on, for the logs.
BATCH_HEADER = "natvocab-batch"


def open_channel(address: str) -> grpc.Channel:
    """`address` is HOST:PORT. Calls take turns among a name's addresses, or those of `ipv4:A:P,B:Q`."""
    return grpc.insecure_channel(
        address,
        options=[
            ("grpc.lb_policy_name", "round_robin"),
            ("grpc.max_receive_message_length", -1),
            # By default a restarted service may go unnoticed for two minutes.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 500),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", 0),
        ],
    )
