"""An export sent beside a connection to its own project counts once, whichever comes first."""

import pytest
import requests

from tests.gateway.harness import texts
from tests.platforms.histories import annotation, caesar, classifications, cvat_export, short, task


@pytest.mark.parametrize("written", [lambda one: [one], short], ids=["json", "json-min"])
def test_label_studio(gateway, label_studio, client, save, in_either_order, written):
    path = save(written(task(1, annotation(1, "dog"), annotation(2, "cat", by=2))))
    other_project = save(written(task(2, annotation(3, "fox"))), "other.json")
    label_studio.tasks = [task(1, annotation(1, "pug", updated=9), annotation(2, by=2, updated=9))]

    in_either_order(
        lambda: gateway.run("send", path, other_project),
        lambda: gateway.run("connect", "label-studio", label_studio.url, "--project", 1),
    )

    assert texts(client) == ["fox", "pug"]
    assert "no difference" in gateway.run("sync", "--check")


def test_cvat(gateway, cvat, client, save, in_either_order):
    cvat.draw(1, ["pug"], ["cat"])

    in_either_order(
        lambda: gateway.run("send", save(cvat_export(["dog"], ["cat"]), "annotations.xml")),
        lambda: gateway.run("connect", "cvat", cvat.url, "--project", 7),
    )

    assert texts(client) == ["cat", "pug"]


def test_zooniverse(gateway, client, save, in_either_order):
    url = gateway.run("connect", "caesar").split()[-1]
    path = save(classifications((1, 7, "dog"), (2, None, "cat"), (4, 8, "fox")), "classifications.csv")
    streamed = [(1, 7, "dog"), (2, None, "cat"), (3, 8, "cow"), (5, 7, "pug")]

    in_either_order(
        lambda: gateway.run("send", path),
        lambda: [requests.post(url, json=caesar(*one), timeout=60) for one in streamed],
    )

    assert texts(client) == ["cat", "fox", "pug"]
