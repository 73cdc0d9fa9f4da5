"""What an analysis is given beside the annotations: options, files, and the names in them."""

from collections.abc import Callable
from typing import Any

import polars as pl

from natvocab.analysis.inputs.class_lists import read_vocabularies
from natvocab.analysis.inputs.tables import read_domains, read_labels, read_predictions

# The options that name files, for a client to read before it calls a server.
READERS: dict[str, Callable[[Any], pl.DataFrame]] = {
    "against": read_vocabularies,
    "labels": read_labels,
    "domains": read_domains,
    "predictions": read_predictions,
}
