"""How exhaustive the annotations of an image are (NV 4.2)."""

import numpy as np
import polars as pl

from natvocab.analysis.crowd.tallies import tallies
from natvocab.result import Result


def classes_per_image(result: Result) -> pl.DataFrame:
    """NV Table 2: the mean number of classes that at least a share of an image's annotators named.

    The last row is the mean for one annotator alone.
    """
    counted = tallies(result)
    at_least = np.cumsum(counted.by_agreement[::-1])[::-1] / max(len(result.codes.image_starts) - 1, 1)
    alone = counted.by_annotator.classes.sum() / max(counted.by_annotator.images.sum(), 1)
    return pl.DataFrame(
        {
            "agreement": ["any", "25%", "50%", "75%", "all", "one annotator"],
            "classes_per_image": np.append(at_least, alone).round(3),
        }
    )
