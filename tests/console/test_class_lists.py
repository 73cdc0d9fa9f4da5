"""Making a class list over HTTP, as the console's pages do."""

import base64
import gzip
import io
import json
from zipfile import ZipFile

import polars as pl
import pytest
from PIL import Image

import natvocab
from natvocab_vocab.store.review import class_lists
from tests.console.test_releases import run
from tests.console.test_routes import Person
from tests.services.rig import said

GIRAFFE = "n02439033"
FILES = {
    "names.txt": "Dog\ncouch\n",
    "table.csv": "id;name;parent\n4;Dog;animal\n9;couch;\n",
    "data.yaml": "names: [Dog, couch]",
    "coco.json": '{"images": [], "categories": [{"id": 3, "name": "Dog"}, {"id": 8, "name": "couch"}]}',
    "list.ttl": "@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
    '<urn:a> a s:Concept; s:prefLabel "Dog" . <urn:b> a s:Concept; s:prefLabel "couch" .',
}


class Editor(Person):
    def __init__(self, gateway, name="ida"):
        super().__init__(gateway, name, "reviewer")

    def get_json(self, path, **query):
        answer = self.ask("GET", path, params=query)
        assert answer.ok, answer.text
        return answer.json()

    def counts(self):
        found = self.get_json("/class-list")
        return {one["name"]: one["points"] for one in found["classes"]} | {
            None: found["points_without_class"]
        }

    def version(self):
        return self.get_json("/class-list")["version"]

    def edit(self, **edit):
        return self.ask("POST", "/classes", json={"version": self.version(), **edit})

    def upload(self, files):
        encoded = [{"name": name, "content": base64.b64encode(data).decode()} for name, data in files.items()]
        return self.ask(
            "POST", "/classes/upload", params={"version": self.version()}, json={"files": encoded}
        )


@pytest.fixture
def ida(gateway, rig, client):
    client.submit([said("ann", "dog", "poodle", "sofa", "Giraffes", "giraffe", "zorblat", "")])
    rig.settle()
    return Editor(gateway)


@pytest.mark.slow
def test_every_kind_of_file_is_uploaded_as_the_command_reads_it(ida, tmp_path):
    files = {name: text.encode() for name, text in FILES.items()}
    files["coco.json.gz"], files["wide.txt"] = (
        gzip.compress(files["coco.json"]),
        "Dog\ncouch".encode("utf-16"),
    )
    pl.DataFrame({"name": ["Dog", "couch"]}).write_parquet(packed := io.BytesIO())
    for name, data in (files | {"list.parquet": packed.getvalue()}).items():
        (tmp_path / name).write_bytes(data)

        assert ida.upload({name: data}).ok, name

        assert ida.counts() == {"Dog": 2, "couch": 1, None: 4}
        assert ida.ask("GET", "/classes.csv").text == natvocab.read_classes(tmp_path / name).table.write_csv()


def test_open_images_hierarchy_is_uploaded_with_its_names(ida):
    hierarchy = json.dumps({"LabelName": "/m/0bl9f", "Subcategory": [{"LabelName": "/m/0bt9lr"}]}).encode()

    assert "class descriptions" in ida.upload({"tree.json": hierarchy}).json()["detail"]
    assert ida.upload({"names.csv": b"/m/0bt9lr,Dog\n", "tree.json": hierarchy}).ok
    assert ida.counts() == {"Dog": 2, None: 5}


def test_a_bad_upload_names_the_file_and_its_row_and_changes_nothing(ida):
    ida.upload({"good.txt": b"dog"})

    refused = ida.upload({"bad.csv": b"name,parent\na,b\nb,a\n"})
    others = [{"../up.txt": b"cat"}, {"..": b"cat"}, {"é" * 200: b"cat"}, {"a.txt": b"cat", "b.txt": b"cow"}]

    assert refused.json()["detail"].startswith("bad.csv, row 3: the parents form a cycle")
    assert {ida.upload(files).status_code for files in [*others, {"empty.txt": b""}]} == {400, 422}
    assert (ida.version(), list(ida.counts())) == (1, ["dog", None])


def test_what_falls_outside_is_listed_by_meaning_until_it_is_added_or_filed(ida):
    ida.upload({"list.txt": b"dog"})
    outside = ida.get_json("/casts", outside=True)["groups"]
    assert [(one["entity"] != "", one["points"]) for one in outside] == [(True, 2), (True, 1), (False, 1)]
    found = ida.get_json("/casts", outside=True, group=GIRAFFE, with_examples=True)
    assert sorted(one["text"] for one in found["examples"]) == found["groups"][0]["strings"]

    ida.edit(add={"class_name": "tall", "entity": GIRAFFE})
    ida.edit(file={"class_name": "dog", "word": "zorblat"})

    assert ida.counts() == {"dog": 3, "tall": 2, None: 2}
    assert ida.get_json("/class-list")["outside"] == 1
    assert ida.get_json("/casts", class_name="dog", containing="POO")["total"] == 1
    assert "not an entity's id" in ida.edit(add={"class_name": "x", "entity": "n99"}).text


def test_a_decision_follows_its_class_through_renaming_merging_and_undoing(ida, client):
    ida.upload({"list.txt": b"dog\ntoy"})
    client.decide(text="giraffe", class_name="toy", by="ida")
    before = ida.counts()

    ida.edit(merge={"names": ["toy"], "name": "c2"})
    assert ida.counts()["c2"] == before["toy"] > 0
    ida.edit(merge={"names": ["dog", "c2"], "name": "both"})
    assert ida.counts()["both"] == client.snapshot().result().class_counts["points"][0] == 2 + before["toy"]
    ida.edit(undo=2)
    assert ida.counts() == before


def test_nothing_is_done_on_a_list_that_somebody_has_changed_since(ida, gateway, client):
    ida.upload({"list.txt": b"dog\ncouch"})
    Editor(gateway, "joe").edit(drop={"names": ["couch"]})
    file = {"name": "a.txt", "content": "Y2F0"}

    for refused in (
        ida.ask("POST", "/classes", json={"version": 1, "undo": 1}),
        ida.ask("POST", "/classes", json={"add": {"class_name": "cat"}}),
        ida.ask("POST", "/classes/upload?version=1", json={"files": [file]}),
        ida.ask("POST", "/classes/draft?version=1", json={"size": 2}),
        ida.ask("POST", "/releases", json={"name": "v1", "classes_version": 1}),
    ):
        assert refused.status_code == 409
        assert refused.json()["detail"].startswith("joe changed the class list meanwhile: Dropped couch.")
    client.set_classes(["cat"])
    assert ida.ask("POST", "/classes", json={"version": 2, "undo": 2}).status_code == 409


def test_only_the_latest_changes_are_kept_and_they_are_backed_up_and_erased(ida, rig, monkeypatch, tmp_path):
    monkeypatch.setattr(class_lists, "_KEPT_CHANGES", 2)
    for name in ("dog", "cat", "cow"):
        ida.upload({"list.txt": name.encode()})
    assert ida.edit(undo=1).status_code == 404

    (copy := rig.connect("copy")).restore(rig.client.backup(tmp_path))
    copy.call("EditClasses", version=3, changed_by="joe", undo=2)
    copy.erase_wholly("ida")

    described = copy.call("DescribeClasses")
    assert [one.name for one in described.classes] == ["dog"]
    assert [(one.version, one.changed_by) for one in described.changes] == [(4, "joe"), (3, "")]


def test_a_draft_and_its_downloads_are_what_the_commands_write(gateway, rig, client, tmp_path):
    marks = pl.read_csv("examples/clicks.csv", infer_schema=False)
    client.send(marks.with_columns(image=pl.format("{}:a", "image")))
    rig.settle()
    ida, server, out = Editor(gateway), ("--server", rig.server), tmp_path / "out"
    run("classes", "--size", 12, "--bar", "sky", "--out", tmp_path / "draft.csv", *server)

    assert ida.ask("POST", "/classes/draft?version=0", json={"size": 12, "bar": ["sky"]}).ok
    assert (
        ida.ask("GET", "/classes.csv").text == natvocab.read_classes(tmp_path / "draft.csv").table.write_csv()
    )

    first, second, third, *_ = ida.counts()
    ida.edit(merge={"names": [first, second], "name": "both"})
    client.decide(text=third, class_name="both", by="ida")
    ida.ask("POST", "/releases", json={"name": "v1"})
    run("export", "--out", out, *server)
    run("release", "get", "v1", "--out", tmp_path, *server)
    assert ida.ask("GET", "/classes.csv").content == (out / "used-classes.csv").read_bytes()
    for query, options in (({}, ()), ({"release": "v1"}, ("--release", tmp_path / "v1.json"))):
        made = tmp_path / f"converted-{len(query)}"
        run(
            "convert", out, "--to", "coco", "--to", "yolo", "--image-size", "640x480", "--out", made, *options
        )
        query |= {"image_width": 640, "image_height": 480}
        coco, yolo = (ida.ask("GET", "/objects", params=query | {"format": to}) for to in ("coco", "yolo"))

        archive = ZipFile(io.BytesIO(yolo.content))
        files = {name: archive.read(name) for name in archive.namelist()}
        files[coco.headers["Content-Disposition"].split('"')[1]] = coco.content
        assert "image-files.csv" in files and len(coco.json()["annotations"]) > 10
        written = (path for path in made.rglob("[!.]*") if path.is_file() and not path.is_symlink())
        assert files == {path.relative_to(made).as_posix(): path.read_bytes() for path in written}


def test_a_download_measures_only_images_in_the_datasets_folders(gateway, rig, client, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (64, 48)).save(photo := tmp_path / "photos" / "a.jpg")
    marks = {"image": "a.jpg", "annotator": "ann", "text": "dog", "x": 0.5, "y": 0.5, "image_uri": str(photo)}
    client.send(pl.DataFrame([marks]))
    rig.settle()
    ida = Editor(gateway)

    assert "size of the image 'a.jpg' is unknown" in ida.ask("GET", "/objects?format=coco").json()["detail"]
    gateway.run("images", "add", tmp_path / "photos", "--annotators", 0)
    assert ida.get_json("/objects", format="coco")["images"][0]["width"] == 64


@pytest.mark.parametrize("to", ["coco", "yolo"])
def test_a_download_that_is_too_large_names_the_commands(gateway, rig, client, monkeypatch, to):
    monkeypatch.setattr("natvocab.conversion.MAX_DOWNLOAD_BYTES", 500)
    client.send(pl.read_csv("examples/clicks.csv", infer_schema=False))
    rig.settle()

    answer = Editor(gateway).ask("GET", f"/objects?format={to}&image_width=64&image_height=48")

    assert "`natvocab convert` on the folder" in answer.json()["detail"]
