"""Receipts to and from messages."""

from dataclasses import fields
from typing import Any

from natvocab.submissions.sends import Receipt
from natvocab.v1 import annotations_pb2 as pb


def encode_receipt(receipt: Receipt) -> pb.Receipt:
    refusals = [pb.Refusal(index=index, cause=cause) for index, cause in sorted(receipt.refusals.items())]
    given: dict[str, Any] = vars(receipt) | {"refusals": refusals}
    return pb.Receipt(**given)


def decode_receipt(message: pb.Receipt) -> Receipt:
    numbers = (getattr(message, one.name) for one in fields(Receipt)[2:])
    return Receipt(list(message.outcomes), {one.index: one.cause for one in message.refusals}, *numbers)
