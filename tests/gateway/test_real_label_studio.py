"""The real suite's processes, following a real Label Studio."""

import io
import json
import os
import random
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

import polars as pl
import pytest
import requests
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

from benchmarks.inputs.clicks import Click
from benchmarks.inputs.exports import label_studio_result
from benchmarks.rigs.servers import Suite, differing_files, natvocab, until
from natvocab.formats import ReadOptions, read_marks
from natvocab.formats.writers.labels import as_label_studio
from natvocab.rpc.client import Client
from natvocab.rpc.security.credentials import Credentials
from natvocab.vision.sources import ImageSources
from natvocab_embedder.platforms import platforms_behind
from tests.console.team import Team, visit
from tests.gateway.harness import TOKEN, texts
from tests.gateway.real_label_studio import RealLabelStudio
from tests.platforms.test_annotation_tools import box

pytestmark = pytest.mark.platforms

WORDS = ["dog", "puppy", "bicycle", "bike", "tree", "mouse", "laptop", "t-shirt", "=1+1", "café", "bentch"]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    with (
        RealLabelStudio(folder / "label-studio") as platform,
        Suite(folder / "suite", "--log-level", "debug") as suite,
    ):
        platform.wait()
        yield platform, suite


@pytest.fixture
def run(servers, monkeypatch):
    monkeypatch.setenv("NATVOCAB_PLATFORM_TOKEN", TOKEN)
    return lambda *arguments, **options: natvocab(*arguments, "--server", servers[1].server, **options)


def result(rng, *names):
    names = names or rng.choices(WORDS, k=rng.randint(1, 4))
    clicks = (
        Click(place, "", 0, name, 150 * place + rng.uniform(90, 110), rng.uniform(290, 310))
        for place, name in enumerate(names)
    )
    return label_studio_result(clicks)


def annotate(call, tasks, own, rng, steps):
    """Create, edit and delete. A task may be deleted meanwhile, and Label Studio's SQLite may be busy."""
    for _ in range(steps):
        with suppress(requests.HTTPError):
            if len(own) < 3 or rng.random() < 0.5:
                body = {"result": result(rng), "was_cancelled": rng.random() < 0.1}
                own.append(call("POST", f"tasks/{rng.choice(tasks)}/annotations/", json=body)["id"])
            elif rng.random() < 0.7:
                call("PATCH", f"annotations/{rng.choice(own)}/", json={"result": result(rng)})
            else:
                call("DELETE", f"annotations/{own.pop(rng.randrange(len(own)))}/")


def connect(run, platform, *options):
    return int(
        run("connect", "label-studio", platform.url, *options)
        .stdout.partition("/projects/")[2]
        .partition(".")[0]
    )


def test_after_one_reconciliation_the_export_equals_a_build_of_label_studios_own(servers, run, tmp_path):
    platform, suite = servers
    owner, rng = platform.user(), random.Random(0)
    people = [(platform.user(f"annotator-{n}@example.com"), [], random.Random(n)) for n in range(3)]
    project = connect(run, platform, "--every", 3600)
    picture = io.BytesIO()
    Image.new("L", (8, 6)).save(picture, "PNG")
    owner("POST", f"projects/{project}/import", files={"file": ("upload.png", picture.getvalue())})
    owner(
        "POST",
        f"projects/{project}/import",
        json=[{"image": f"https://example.com/{n}.jpg"} for n in range(105)],
    )
    assert connect(run, platform, "--every", 3600) == project  # which also drops the imports' hints
    listed = owner("GET", "tasks/", params={"project": project, "page_size": 200})["tasks"]
    first, *tasks = sorted(task["id"] for task in listed)
    tasks = tasks[:6] + tasks[-6:]  # on both pages

    def at_once(steps, meanwhile=lambda: None):
        with ThreadPoolExecutor(3) as pool:
            working = [pool.submit(annotate, call, tasks, own, seeded, steps) for call, own, seeded in people]
            meanwhile()
            for each in working:
                each.result()

    def act(action, *selected):
        body = {"selectedItems": {"all": not selected, "included" if selected else "excluded": selected}}
        owner("POST", "dm/actions", params={"id": action, "project": project}, json=body)

    def add(task, name):
        return owner("POST", f"tasks/{task}/annotations/", json={"result": result(rng, name)})["id"]

    with Client(suite.server) as client:
        add(first, "kettle")
        until(lambda: "kettle" in texts(client), "the first webhook", 20)
        at_once(12)

        # Label Studio sends no webhook for these two changes.
        drafted = add(tasks[1], "drafted")
        add(tasks[2], "swapped")
        until(lambda: {"drafted", "swapped"} <= set(texts(client)), "two more webhooks", 20)
        owner("POST", f"annotations/{drafted}/convert-to-draft")
        owner("PATCH", f"tasks/{tasks[2]}/", json={"data": {"image": "https://example.com/swapped.jpg"}})
        checked = run("sync", "--check", check=False)
        assert checked.returncode == 1
        assert f"/{drafted} " in checked.stdout and "swapped.jpg" in checked.stdout

        at_once(8, lambda: act("delete_tasks", tasks[-1], tasks[-2]))

        # The supervisor is held, so that it cannot start the gateway again.
        suite.process.send_signal(signal.SIGSTOP)
        try:
            at_once(10, lambda: os.kill(suite.pids()["gateway"], signal.SIGKILL))
            act("delete_tasks", tasks[-3], tasks[-4])
            owner("PATCH", f"tasks/{tasks[2]}/", json={"data": {"image": "https://example.com/again.jpg"}})
            twin = {
                "data": {"image": "https://example.com/0.jpg"},
                "annotations": [{"result": result(rng, "moved")}],
            }
            owner("POST", f"projects/{project}/import", json=[twin])
            act("remove_duplicates")
            add(tasks[0], "missed")
            assert "missed" not in texts(client)
        finally:
            restarted = f"{datetime.now(UTC):%FT%T.%f}"
            suite.process.send_signal(signal.SIGCONT)

        # The one reconciliation is the gateway's own, as it starts.
        def last_reconciled():
            return "".join(re.findall(r" (2\d{3}-\S+)", run("connect", "list", check=False).stdout))

        until(lambda: last_reconciled() > restarted, "the gateway", 120)

        assert "no difference" in run("sync", "--check").stdout
        client.wait(timeout=120)
        assert {"missed", "moved", "swapped"} <= set(texts(client)) and "drafted" not in texts(client)
    run("export", "--out", tmp_path / "exported")
    (tmp_path / "export.json").write_text(
        json.dumps(owner("GET", f"projects/{project}/export?exportType=JSON"))
    )
    natvocab("build", tmp_path / "export.json", "--out", tmp_path / "built")
    assert differing_files(tmp_path / "built", tmp_path / "exported") == []
    points = pl.read_csv(tmp_path / "built/points.csv")
    assert len(points) > 30 and points["annotator"].n_unique() == 4

    holding = [
        file.name for file in suite.data.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()
    ]
    assert holding == []
    secret = owner("GET", f"webhooks/?project={project}")[0]["headers"]["X-Natvocab-Secret"]
    assert "from_label_studio" in suite.output()
    assert TOKEN not in suite.output() and secret not in suite.output()
    seconds = sorted(
        json.loads(line)["seconds"] for line in suite.output().splitlines() if "from_label_studio" in line
    )
    print(f"{len(seconds)} webhooks: median {seconds[len(seconds) // 2]} s, slowest {seconds[-1]} s")


def test_a_project_is_adopted_and_back_filled_and_its_deletion_is_followed(servers, run):
    platform, suite = servers
    owner = platform.user()
    vocabulary = pl.DataFrame({"entity": ["a", "b"], "name": ["dog", "$5 <bill>"], "gloss": ["barks", None]})
    project = owner(
        "POST", "projects/", json={"title": "Labels", "label_config": as_label_studio(vocabulary).decode()}
    )["id"]
    value = {"x": 10, "y": 10, "width": 20, "height": 20, "rectanglelabels": ["dog"]}
    box = {"id": "a", "from_name": "label", "to_name": "image", "type": "rectanglelabels", "value": value}
    owner(
        "POST",
        f"projects/{project}/import",
        json=[{"data": {"image": "a.jpg"}, "annotations": [{"result": [box]}]}],
    )

    with Client(suite.server, dataset="labels") as client:
        client.create_dataset()
        connect(run, platform, "--project", project, "--dataset", "labels")
        assert texts(client) == ["dog"]

        owner("DELETE", f"projects/{project}/")
        run("sync", "--dataset", "labels")
        assert texts(client) == []


def test_uploads_and_local_files_show_in_the_console_and_reach_the_embedder(servers, tmp_path):
    platform, suite = servers
    owner, folder = platform.user(), platform.local_files / "day one"
    folder.mkdir()
    for name, colour, place in (("café 1.png", "green", tmp_path), ("b+c.png", "blue", folder)):
        picture = Image.new("RGB", (800, 600), colour)
        ImageDraw.Draw(picture).ellipse((40, 240, 160, 360), "orange")
        picture.save(place / name)

    with (
        sync_playwright() as playwright,
        Team(suite, playwright.chromium.launch(executable_path=shutil.which("chromium"))) as team,
    ):
        project = team.client.connect("label-studio", platform.url, token=TOKEN, title="Pictures").project
        owner(
            "POST",
            f"projects/{project}/import",
            files={"file": ("café 1.png", (tmp_path / "café 1.png").read_bytes())},
        )
        storage = {"project": project, "path": str(folder), "use_blob_urls": True}
        owner("POST", f"storages/localfiles/{owner('POST', 'storages/localfiles/', json=storage)['id']}/sync")
        for task in owner("GET", "tasks/", params={"project": project})["tasks"]:
            owner(
                "POST", f"tasks/{task['id']}/annotations/", json={"result": result(random.Random(0), "ball")}
            )
        team.client.sync()
        team.client.wait(timeout=120)
        local, upload = sorted(team.client.submissions(), key=lambda one: one.image)
        assert "/local-files/" in local.image and "/upload/" in upload.image

        page = team.join("rita", "reader")
        for one, colour in ((local, (0, 0, 255)), (upload, (0, 128, 0))):
            visit(page, f"#/image?name={quote(one.image, safe='')}")
            page.wait_for_function("() => document.querySelector('.frame img')?.naturalWidth === 800")
            shot = Image.open(io.BytesIO(page.screenshot(path=tmp_path / "console.png"))).convert("RGB")
            frame = page.locator(".frame img").bounding_box()
            place = frame["x"] + 0.7 * frame["width"], frame["y"] + 0.2 * frame["height"]
            assert shot.getpixel(place) == pytest.approx(colour, abs=4)
        assert team.troubles == []  # among which is any request that is not to the gateway

        fetch = platforms_behind(f"127.0.0.1:{suite.port + 4}", Credentials())
        files = ImageSources([platform.local_files.parent / "media", platform.local_files])
        for one, path in ((local, folder / "b+c.png"), (upload, tmp_path / "café 1.png")):
            uri = one.marks[0].image_uri
            assert fetch(team.client.dataset, uri) == files.read(uri) == path.read_bytes()
    assert TOKEN not in suite.output()


def test_the_configuration_tells_two_images_apart_and_predictions_are_read_on_request(servers, save):
    platform, suite = servers
    owner = platform.user()
    tags = "".join(
        f'<Image name="img{n}" value="${side}"/><RectangleLabels name="box{n}" toName="img{n}">'
        '<Label value="dog"/><Label value="cat"/></RectangleLabels>'
        for n, side in ((1, "right"), (2, "left"))
    )
    project = owner("POST", "projects/", json={"title": "Pairs", "label_config": f"<View>{tags}</View>"})[
        "id"
    ]
    boxes = [
        box(f"r{n}", text, control=f"box{n}", tag=f"img{n}", type="rectanglelabels")
        for n, text in ((1, "dog"), (2, "cat"))
    ]
    given = {
        "annotations": [{"result": boxes}],
        "predictions": [{"result": boxes[:1], "model_version": "yolo", "score": 0.5}],
    }
    owner("POST", f"projects/{project}/import", json=[given | {"data": {"left": "a.jpg", "right": "b.jpg"}}])

    with Client(suite.server, dataset="pairs") as client:
        client.create_dataset()
        client.connect("label-studio", platform.url, token=TOKEN, project=project)
        client.sync()
        assert sorted((one.image, one.marks[0].text) for one in client.submissions()) == [
            ("a.jpg", "cat"),
            ("b.jpg", "dog"),
        ]
    page = owner("GET", "tasks/", params={"project": project, "fields": "all"})
    marks = read_marks([save(page)], ReadOptions(read_predictions=True)).marks
    assert marks.drop_nulls("score").select("annotator", "text", "score").rows() == [("yolo", "dog", "0.5")]
