"""Write the archive of what a release stores. Run this in that release's tree, with its vision extra:

    scripts/with_programs.sh redis-server -- env PYTHONPATH=. python PATH/TO/write.py ARCHIVE.tar.xz

It uses that release's own code and test helpers, so it need not run on today's. Never write an archive again.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import requests

from benchmarks.inputs.clicks import clicks_in
from benchmarks.inputs.exports import write_export
from benchmarks.rigs.servers import Suite, natvocab
from natvocab import Client
from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab.v1.review_pb2 import DecideRequest, Decision, UndoRequest
from natvocab.v1.tasks_pb2 import FinishTaskRequest, TakeTaskRequest
from natvocab.vision.zero_shot.model import Card, Tensors, ZeroShotModel
from tests.gateway.harness import TOKEN
from tests.gateway.stand_ins import LabelStudioStandIn
from tests.platforms.histories import annotation, caesar, classifications, cvat_export, task

FOLDER = Path("/tmp/natvocab-released")  # fixed, since the database keeps the path of the photos
SENT = {
    "default": ["clicks.csv", "label-studio.json", "cvat.xml", "classifications.csv", "instances.json"],
    "shops": ["aisles.csv"],
    "platforms": [],
}
LISTINGS = ["links list --csv", "token list --csv", "release list --csv"]


def run(line):
    return natvocab(*line.split()).stdout


def write_inputs():
    shutil.copytree("examples", inputs := FOLDER / "inputs", ignore=shutil.ignore_patterns("*.py", "*.md"))
    clicks = pl.read_csv(inputs / "clicks.csv").filter(pl.col("image").is_in(["picnic.jpg", "barn.jpg"]))
    for name in ("zooniverse", "coco"):
        write_export(name, clicks_in(clicks.with_columns(image=f"{name}-" + pl.col("image"))), inputs)
    (inputs / "cvat.xml").write_text(cvat_export(["dog", "kite"], ["mouse"], assignee="carol@example.com"))
    (inputs / "late.csv").write_text(classifications((7, 77, "marmoset")))


def write_output_folder():
    build = "build inputs/clicks.csv inputs/aisles.csv --out built --ontology inputs/shops.csv"
    run(build)
    run("release create v1 built --size 20")
    run(f"{build} --overrides inputs/overrides.csv --size 20 --release v1")
    run("release create v2 built")
    run("convert built --to parquet")
    run("convert built --to skos")


def submit(client):
    def work(annotator, version, *texts, key=""):
        marks = [
            Mark(text=text, x=(place + 1) / 8, y=0.5, attributes={"colour": "red", "note": "déjà vu"})
            for place, text in enumerate(texts)
        ]
        return Submission(key=key, version=version, image="park.jpg", annotator=annotator, marks=marks)

    box = Mark(
        id="b1", text="bench", x_min=0.1, y_min=0.2, x_max=0.3, y_max=0.4, object="7", reference="seat"
    )
    client.submit([work("edited", 10, "pup"), work("deleted", 10, "llama", key="task-7")])
    client.submit([work("edited", 20, "puppy", "frisbee"), work("erased", 10, "okapi"), work("empty", 10)])
    client.submit([Submission(image="yard.jpg", annotator="ann", marks=[box, Mark(flag="occluded")])])
    client.delete([Deletion(key="task-7", version=20)])


def review(client):
    for decision in (
        {"text": "ball", "entity": "n02779435"},
        {"point": "b1", "image": "yard.jpg", "entity": "none"},
        {"text": "frisbee", "name": "flying disc", "parent": "n03964744"},
        {"text": "apple", "entity": "none"},
    ):
        request = DecideRequest(decision=Decision(**decision, decided_by="rita"))
        number = client.ask(client.review.Decide, request).decision.number
    client.ask(client.review.Undo, UndoRequest(number=number, undone_by="rita"))


def annotate(client):
    image = client.ask(client.tasks.TakeTask, TakeTaskRequest(annotator="ann")).task.image
    client.submit([Submission(image=image, annotator="ann", marks=[Mark(text="house", x=0.27, y=0.53)])])
    client.ask(client.tasks.FinishTask, FinishTaskRequest(annotator="ann", image=image))


def connect():
    """Gives Caesar's secret path. Label Studio's connection is removed, since its stand-in ends here."""
    with LabelStudioStandIn() as platform:
        platform.tasks = [task(1, annotation(1, "dog"), annotation(2, "puppy", by=2))]
        run(f"connect label-studio {platform.url} --project 1 --name studio --dataset platforms")
        run("connect remove studio --dataset platforms")
    url = next(word for word in run("connect caesar --dataset platforms").split() if "/webhooks/" in word)
    requests.post(url, json=caesar(1, 5, "zebra"), timeout=60).raise_for_status()
    return url[url.index("/webhooks/") :]


def write_server():
    with Suite(Path("server")) as suite, Client(suite.server) as client:
        os.environ.update(NATVOCAB_SERVER=suite.server, NATVOCAB_PLATFORM_TOKEN=TOKEN)
        run("dataset create shops --ontology inputs/shops.csv --method paper")
        run("dataset create platforms")
        run("send inputs/late.csv")
        for dataset, files in SENT.items():
            for file in files:
                run(f"send inputs/{file} --dataset {dataset} --wait")
        run("release create v1 --size 20")
        run("images add inputs/photos --annotators 2")
        facts = {
            "sent": SENT,
            "link": run("links add ann").split("token=")[1].strip(),
            "token": run("token create reader --scope read").strip(),
            "revoked": run("token create revoked --scope admin").strip(),
            "webhook": connect(),
        }
        run("token revoke revoked")
        submit(client), annotate(client), client.wait(), review(client)
        run("erase erased"), run("erase user-77"), run("release create v2")
        run("release get v1 --out exported"), run("release get v2 --out exported")
        Path("backups").mkdir()
        for dataset in SENT:
            run(f"export --dataset {dataset} --out exported/{dataset}")
            run(f"backup --dataset {dataset} --out backups/{dataset}.jsonl.gz")
        facts["listings"] = {line: run(line) for line in LISTINGS}
    Path("server.log").unlink()
    Path("facts.json").write_text(json.dumps(facts, indent=2))


def write_model():
    """Made-up numbers, since a trained model takes megabytes."""
    card = Card(
        method="default", image_model="pixels", image_digest="1", patch_size=120, text_model="words",
        text_digest="2", seen=["n02084071"], ancestors=["n00015388"], handicap=0.25, cast=["n01322604"],
    )  # fmt: skip
    shapes = [(2,), (2, 2), (3,), (4, 2), (1, 2)]
    tensors = Tensors(*(np.arange(np.prod(shape), dtype=np.float32).reshape(shape) for shape in shapes))
    ZeroShotModel(card, tensors).save("model.safetensors")


def main(archive):
    FOLDER.mkdir()
    subprocess.run(
        ["buf", "build", "protos", "--exclude-source-info", "-o", FOLDER / "protos.binpb"], check=True
    )
    write_inputs()
    os.chdir(FOLDER)
    write_output_folder(), write_server(), write_model()
    with tarfile.open(archive, "w:xz") as tar:
        tar.add(".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
