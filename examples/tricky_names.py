"""What the example's tricky strings turned out to mean, through the Python API."""

from pathlib import Path

import natvocab

result = natvocab.build(Path(__file__).with_name("clicks.csv"))
tricky = result.points.filter(result.points["text"].is_in(["doog", "bun", "sea lion", "spects", "mouse"]))

print(f"\n{'Typed':10}{'On':14}{'Means':27}Decided by")
for point in tricky.unique(["text", "image"]).sort("text", "image").iter_rows(named=True):
    print(f"{point['text']:10}{point['image']:14}{point['name']:16}{point['entity']:11}{point['reason']}")
