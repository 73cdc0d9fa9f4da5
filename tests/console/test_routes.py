"""Links, tasks and pictures, over HTTP as the console's pages use them."""

import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

import pytest
import requests
import sqlalchemy as sa
from PIL import Image

from natvocab.v1.annotations_pb2 import Deletion
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab_gateway.console import annotating, classes, pictures, routes
from natvocab_vocab.store import schema
from tests.console.drawings import save_target
from tests.gateway.harness import Gateway
from tests.seeds import cases
from tests.services.rig import said

ROUTES = [
    (method, route.path)
    for module in (annotating, classes, pictures, routes)
    for route in module.router.routes
    for method in route.methods
]
ANNOTATING = {("POST", "/task"), ("DELETE", "/task"), ("GET", "/work"), ("PUT", "/work")}
FOR_ANYONE = {("GET", "/picture"), ("GET", "/pulse")}


class Person(requests.Session):
    def __init__(self, gateway, name, role="annotator", *options):
        super().__init__()
        self.name, self.api = name, f"{gateway.url}/console/api"
        self.token = gateway.run("links", "add", name, "--role", role, *options).strip().rpartition("=")[2]
        self.joined = self.ask("POST", "/session", json={"token": self.token})

    def ask(self, method, path, **arguments):
        return self.request(method, self.api + path, timeout=60, **arguments)

    def take(self):
        return self.ask("POST", "/task").json()

    def save(self, image, *marks, finish=False):
        versions = {"name_version": 1, "place_version": 1, "presence_version": 1}
        changes = {"marks": [{"id": "new"} | versions | mark for mark in marks], "finish": finish}
        return self.ask("PUT", "/work", params={"image": image.encode(errors="surrogatepass")}, json=changes)

    def work_through(self):
        images = []
        while image := (task := self.take())["image"]:
            answers = [{"id": box["object"], "text": "dog"} for box in task["boxes"]]
            assert self.save(image, *answers, finish=True).json()["finished"]
            images.append(image)
        return images

    def picture(self, image):
        return self.ask("GET", "/picture", params={"image": image})


@pytest.fixture
def photos(tmp_path):
    for name in ("a.jpg", "b.jpg", "more/c.jpg"):
        save_target(tmp_path / "photos" / name, (1, 1))
    return tmp_path / "photos"


@pytest.mark.slow
def test_a_links_language_goes_with_the_marks_made_through_it(gateway, photos, rig):
    gateway.run("images", "add", photos)
    for person in (Person(gateway, "ann"), Person(gateway, "uwe", "annotator", "--language", "de-DE")):
        assert person.save(person.take()["image"], {"text": "Boot", "x": 0.5, "y": 0.5}).ok
    rig.settle()

    points = rig.client.snapshot().result().points
    assert dict(points.select("annotator", "name").rows()) == {"ann": "boot", "uwe": "Boot (boat)"}
    assert [link.language for link in rig.client.list_links()] == ["", "de"]


@pytest.mark.slow
def test_each_image_goes_to_the_set_number_of_annotators_and_never_twice_to_one(gateway, photos):
    assert "Added 3 images" in gateway.run("images", "add", photos, "--annotators", 2)
    people = [Person(gateway, name) for name in ("ann", "bob", "eve", "joe")]

    with ThreadPoolExecutor(4) as pool:
        done = list(pool.map(Person.work_through, people))

    assert Counter(image for images in done for image in images) == {"a.jpg": 2, "b.jpg": 2, "more/c.jpg": 2}
    assert all(len(images) == len(set(images)) for images in done)
    assert "3 had been added before" in gateway.run("images", "add", photos, "--annotators", 9)
    assert [
        len(images) + len(person.work_through()) for images, person in zip(done, people, strict=True)
    ] == [3] * 4


def test_an_annotator_gets_back_their_own_marks_and_nobody_elses(gateway, photos):
    gateway.run("images", "add", photos)
    ann, bob = Person(gateway, "ann"), Person(gateway, "bob")
    click = {"text": ' <b>"dog" 🐕 כלב', "x": 0.25, "y": 0.5}
    assert ann.save(ann.take()["image"], click).ok

    [mark] = ann.take()["work"]["marks"]
    assert click.items() <= mark.items()
    assert (bob.take()["image"], bob.take()["work"]["marks"]) == ("a.jpg", [])
    assert [bob.save("b.jpg").status_code, bob.picture("b.jpg").status_code] == [404, 404]


def test_a_box_is_named_or_opted_out_of_without_sight_of_its_reference(gateway, client, photos, tmp_path):
    boxes = tmp_path / "boxes.csv"
    boxes.write_text("image,x_min,y_min,x_max,y_max,reference\nb.jpg,0,0,0.5,0.5,husky\nb.jpg,0.5,0.5,1,1,\n")
    gateway.run("images", "add", photos, "--boxes", boxes)
    ann = Person(gateway, "ann")
    assert "husky" not in str(ann.take())

    ann.save("b.jpg", {"id": "b1", "text": "dog"}, {"id": "b2", "flag": "occluded"})

    marks = sorted(
        (mark.object, mark.text, mark.flag, mark.reference, mark.x_max)
        for mark in next(client.submissions()).marks
    )
    assert marks == [("b1", "dog", "", "husky", 0.5), ("b2", "", "occluded", "", 1)]
    boxes.write_text("image,x_min,y_min,x_max,y_max\nb.jpg,10,10,50,50\n")
    assert "row 2: the corners" in gateway.run("images", "add", photos, "--boxes", boxes, code=1)


def test_an_image_that_was_handed_out_keeps_its_task_and_a_second_takes_a_prefix(gateway, photos, tmp_path):
    boxes = tmp_path / "boxes.csv"
    boxes.write_text("image,x_min,y_min,x_max,y_max\nb.jpg,0,0,0.5,0.5\n")
    gateway.run("images", "add", photos, "--annotators", 1)
    ann = Person(gateway, "ann")
    ann.work_through()

    assert "--prefix" in gateway.run("images", "add", photos, "--boxes", boxes, code=1)
    gateway.run("images", "add", photos, "--boxes", boxes, "--prefix", "boxes/")
    assert ann.work_through() == ["boxes/b.jpg"]


@pytest.mark.slow
def test_a_release_is_not_frozen_while_annotations_are_still_waiting(gateway, rig, client, monkeypatch):
    monkeypatch.setattr(routes, "_CATCH_UP_SECONDS", 0.5)
    reviewer = Person(gateway, "ida", "reviewer")
    client.submit([said("ann", "dog")])
    rig.settle()
    client.submit([said("bob", "cat")])

    assert "not caught up" in reviewer.ask("POST", "/releases", json={"name": "v1"}).text
    rig.settle()
    made = reviewer.ask("POST", "/releases", json={"name": "v1"}).json()["release"]
    assert sum(one["points"] for one in made["classes"]) == 2


def test_releases_that_wait_for_a_backlog_do_not_take_all_of_the_gateways_threads(gateway, rig, client):
    reviewer = Person(gateway, "ida", "reviewer")
    client.submit([said("ann", "dog")])

    with ThreadPoolExecutor(5) as pool:
        asked = [pool.submit(reviewer.ask, "POST", "/releases", json={"name": f"v{n}"}) for n in range(5)]
        assert "too many releases waiting" in next(as_completed(asked)).result().text
        rig.settle()

    assert sum(answer.result().ok for answer in asked) == 4


def test_another_folders_image_does_not_silently_take_a_used_name(gateway, photos, tmp_path):
    save_target(tmp_path / "other" / "a.jpg", (1, 1))
    (tmp_path / "other" / "broken.png").write_text("no picture")
    gateway.run("images", "add", photos)

    assert "--prefix" in gateway.run("images", "add", tmp_path / "other", code=1)
    output = gateway.run("images", "add", tmp_path / "other", "--prefix", "other/")
    assert "Added 1 image." in output
    assert "broken.png" in output
    assert "has no images" in gateway.run("images", "add", tmp_path / "nowhere", code=1)


def test_every_route_refuses_a_visitor_without_the_role_for_it(gateway):
    annotator, reader = Person(gateway, "ann"), Person(gateway, "rae", "reader")
    stranger = Person(gateway, "sam", "reviewer")
    gateway.run("links", "revoke", "sam")

    for method, path in ROUTES:
        statuses = [person.ask(method, path).status_code for person in (stranger, annotator, reader)]
        assert statuses[0] == requests.request(method, reader.api + path, timeout=60).status_code == 401, path
        assert (statuses[1] == 403) == ((method, path) not in {*ANNOTATING, *FOR_ANYONE}), path
        assert (statuses[2] == 403) == (method != "GET" or (method, path) in ANNOTATING), path
    assert (
        reader.post(f"{gateway.url}/v1/datasets/default/deletions", json={"deletions": []}).status_code == 403
    )


def test_a_link_is_stored_hashed_and_reaches_only_its_own_dataset(gateway, rig, client):
    client.submit([said("ann", "dog")])
    rig.connect("shops").create_dataset()
    rig.settle()
    reader = Person(gateway, "rae", "reader", "--dataset", "shops")

    assert reader.ask("GET", "/vocabulary", params={"dataset": "default"}).json()["terms"] == []
    assert {"HttpOnly", "SameSite=strict"} < set(reader.joined.headers["Set-Cookie"].split("; "))
    with rig.database.reading() as connection:
        assert reader.token not in str(connection.execute(sa.select(schema.links)).all())
    Person(gateway, "rae", "reader", "--dataset", "shops")
    assert reader.ask("GET", "/vocabulary").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "example.com"}],
)
def test_other_sites_cannot_use_a_signed_in_browser(gateway, headers):
    reviewer = Person(gateway, "ida", "reviewer")
    decision = {"decision": {"text": "dog", "entity": "none"}}
    cookie = {"Cookie": "=".join(reviewer.cookies.items()[0])}

    assert reviewer.ask("POST", "/decisions", json=decision, headers=cookie | headers).status_code == 403
    assert reviewer.ask("GET", "/vocabulary", headers=cookie | headers).status_code == 403
    assert reviewer.ask("POST", "/decisions", json=decision, headers=cookie).json()["decision"]["number"] == 1


def test_a_link_decides_and_undoes_only_under_its_own_name_and_in_its_own_dataset(gateway, rig):
    rig.connect("shops").create_dataset()
    reviewer, decision = Person(gateway, "ida", "reviewer"), {"text": "dog", "entity": "none"}

    for body in ({"decision": decision | {"decided_by": "eve"}}, {"decision": decision, "dataset": "shops"}):
        assert reviewer.ask("POST", "/decisions", json=body).status_code == 422
    assert reviewer.ask("POST", "/releases", json={"name": "v1", "dataset": "shops"}).status_code == 422
    reviewer.ask("POST", "/decisions", json={"decision": decision}, params={"dataset": "shops"})
    reviewer.ask("DELETE", "/decisions", params={"number": 1, "undone_by": "eve", "dataset": "shops"})

    (stored,) = reviewer.ask("GET", "/decisions").json()["decisions"]
    assert (stored["decided_by"], stored["undone_by"]) == ("ida", "ida")


@pytest.mark.parametrize("number", [-1, 0, 2**31, 2**70, "many", None])
@pytest.mark.slow
def test_a_number_that_is_out_of_range_or_missing_is_refused(gateway, rig, client, number):
    client.submit([said("ann", "dog")])
    rig.settle()
    reviewer, query = Person(gateway, "ida", "reviewer"), {"size": number, "number": number, "alpha": 0.5}

    answers = [reviewer.ask("GET", path, params=query) for path in ("/reduced", "/reduced.csv", "/frontier")]
    answers.append(reviewer.ask("DELETE", "/decisions", params=query))

    assert {one.status_code for one in answers} <= {400, 404, 422}


def test_a_link_opens_from_another_site_and_the_page_may_load_only_its_own_files(gateway):
    page = requests.get(gateway.url, headers={"Sec-Fetch-Site": "cross-site"}, timeout=60)

    assert page.ok
    assert "default-src 'none'; script-src 'self';" in page.headers["Content-Security-Policy"]


def test_a_proxys_name_reaches_the_console_and_nothing_else(rig):
    proxied = {"Host": "labels.example.com", "Origin": "https://labels.example.com"}
    with (
        Gateway(rig.server, console_url=proxied["Origin"]) as gateway,
        closing(requests.Session()) as session,
    ):
        paths = ("/", "/console/api/session", "/v1/datasets/default/connections")
        assert [session.get(gateway.url + path, headers=proxied).status_code for path in paths] == [
            200,
            401,
            403,
        ]


def test_pictures_come_upright_and_only_from_added_folders(gateway, client, photos, tmp_path):
    save_target(photos / "turned.jpg", (1, 1), turned=True)
    save_target(tmp_path / "private.jpg", (1, 1))
    gateway.run("images", "add", photos, "--annotators", 0)
    (photos / "a.jpg").unlink()
    (photos / "a.jpg").symlink_to(tmp_path / "private.jpg")
    uris = {
        "inside": photos / "b.jpg",
        "outside": tmp_path / "private.jpg",
        "climbing": photos / ".." / "private.jpg",
    }
    client.submit(
        Submission(image=name, annotator="ann", marks=[Mark(text="dog", image_uri=str(uri))])
        for name, uri in uris.items()
    )
    reader = Person(gateway, "rae", "reader")

    upright = Image.open(io.BytesIO(reader.picture("turned.jpg").content))
    assert (upright.size, dict(upright.getexif())) == ((90, 60), {})
    assert [reader.picture(name).status_code for name in (*uris, "a.jpg", "../private.jpg")] == [
        200,
        204,
        204,
        204,
        204,
    ]
    for place in ({"x": 1, "y": 0}, {"x": 0.5, "y": 0.5, "width": 1, "height": 1}):
        assert reader.ask("GET", "/patch", params={"image": "inside", **place}).status_code == 200
    assert Person(gateway, "ann").take()["image"] is None


def test_an_image_goes_to_someone_else_when_its_annotator_is_erased_or_leaves_it_unfinished(
    gateway, rig, photos
):
    gateway.run("images", "add", photos, "--annotators", 1)
    erased, idle, busy = (Person(gateway, name) for name in ("Ida Q", "bob", "eve"))
    erased.save(erased.take()["image"], finish=True)
    idle.take()
    busy.save(busy.take()["image"], {"text": "dog", "x": 0.5, "y": 0.5})

    rig.client.erase("Ida Q")
    gateway.run("links", "revoke", "bob")
    gateway.run("links", "revoke", "eve")

    assert Person(gateway, "joe").work_through() == ["a.jpg", "b.jpg", "more/c.jpg"]
    assert erased.ask("POST", "/task").status_code == 401
    assert gateway.run("links", "list", "--csv") == "name,role,finished,language\njoe,annotator,3,\n"
    assert "was erased" in gateway.run("links", "add", "Ida Q", code=1)
    with rig.database.reading() as connection:
        assert set(connection.scalars(sa.select(schema.assignments.c.annotator))) == {"bob", "eve", "joe"}


def test_the_downloaded_reduction_is_the_file_that_export_writes(gateway, rig, client, tmp_path):
    client.submit([said("ann", "dog", "poodle", "cat", "hoodie"), said("bob", "dog")])
    rig.settle()
    client.snapshot().result().write(tmp_path / "out", sizes=[3], alpha=0.8)

    file = Person(gateway, "rae", "reader").ask("GET", "/reduced.csv", params={"size": 3, "alpha": 0.8})

    assert file.content == (tmp_path / "out" / "vocabulary-3.csv").read_bytes()


def test_images_are_listed_in_pages_under_their_whole_names(gateway, rig, client):
    names = [f"{number:02}.jpg" for number in range(60)] + ["100% " + "long " * 40 + ".jpg"]
    client.submit(said("ann", "dog", image=name) for name in names)
    reader = Person(gateway, "rae", "reader")

    first = reader.ask("GET", "/images").json()
    second = reader.ask("GET", "/images", params={"page_token": first["next_page_token"]}).json()

    assert [one["name"] for one in first["images"] + second["images"]] == sorted(names)
    assert len(reader.ask("GET", "/images", params={"containing": "0% L"}).json()["images"]) == 1


def test_the_pulse_has_the_backlog_and_only_this_datasets_connectors(gateway, rig, client):
    rig.connect("shops").create_dataset()
    for dataset in ("default", "shops"):
        gateway.post(f"/v1/datasets/{dataset}/connections", json={"platform": "caesar", "name": dataset})
    client.submit([said("ann", "dog")])

    pulse = Person(gateway, "rae", "reader").ask("GET", "/pulse").json()

    assert pulse["status"]["stale_images"] == 1
    assert pulse["connectors"] == [
        {"name": "default", "platform": "caesar", "synced_at": None, "error": None}
    ]


@cases("odd", ["\ud800", "", " ", "a\0b", "%_\\", "x" * 2_000])
@pytest.mark.slow
def test_odd_values_get_an_answer_or_a_refusal_and_never_a_failure(gateway, rig, client, photos, odd):
    gateway.run("images", "add", photos)
    client.submit([said("ann", "dog")])
    rig.settle()
    reviewer, annotator = Person(gateway, "ida", "reviewer"), Person(gateway, "bob")
    names = ("text", "entity", "image", "containing", "page_token", "name", "old_name", "new_name")
    query = dict.fromkeys(names, odd.encode(errors="surrogatepass")) | {
        "size": 9,
        "alpha": "nan",
        "x": 0,
        "y": 0,
    }
    image = annotator.take()["image"]

    answers = [reviewer.ask(method, path, params=query) for method, path in ROUTES if method == "GET"]
    answers += [
        reviewer.ask(
            "POST", "/decisions", json={"decision": {"text": odd, "name": odd, "parent": "n02084071"}}
        ),
        reviewer.ask("POST", "/decisions", json={"decision": {"point": odd, "image": odd, "entity": odd}}),
        reviewer.ask("POST", "/releases", json={"name": odd}),
        reviewer.ask("POST", "/session", json={"token": odd}),
        reviewer.ask("GET", "/vocabulary"),
        annotator.save(odd),
        annotator.save(image, *({"id": one, "text": odd, "x": 0, "y": 1} for one in "ab")),
        annotator.save(image, {"id": odd, "text": "dog", "flag": odd}),
    ]

    assert [(one.request.method, one.url[:60]) for one in answers if one.status_code >= 500] == []


def test_adding_again_keeps_the_number_of_annotators(gateway, photos):
    gateway.run("images", "add", photos, "--annotators", 1)
    save_target(photos / "new.jpg", (1, 1))

    assert "Each new one goes to 3" in gateway.run("images", "add", photos)
    assert len(Person(gateway, "ann").work_through()) == 4
    assert Person(gateway, "bob").work_through() == ["new.jpg"]


def test_marks_that_were_sent_count_as_their_annotators_turn(gateway, client, photos):
    gateway.run("images", "add", photos, "--annotators", 2)
    on_a_platform = client.identify(["bob"])["bob"].pseudonym
    client.submit(
        [
            said("ann", "dog", image="a.jpg"),
            said("Ann", '"annotator":"ann"', image="more/c.jpg"),
            said(on_a_platform, "dog", image="b.jpg", key="cvat/1.0"),
            said(on_a_platform, "cat", image="b.jpg", key="cvat/2.0"),
        ]
    )
    reader = Person(gateway, "rae", "reader")
    assert reader.ask("GET", "/progress").json() == {"images": 3, "wanted": 6, "finished": 3}

    assert Person(gateway, "bob").take()["image"] == "a.jpg"
    gateway.run("links", "revoke", "bob")
    assert Person(gateway, "ann").work_through() == ["b.jpg", "more/c.jpg"]
    assert Person(gateway, "eve").work_through() == ["a.jpg"]

    client.delete([Deletion(key="cvat/1.0"), Deletion(key="cvat/2.0")])
    client.submit([said("eve", "dog", image="a.jpg")])
    assert reader.ask("GET", "/progress").json() == {"images": 3, "wanted": 6, "finished": 5}
    assert Person(gateway, "joe").work_through() == ["b.jpg"]


def test_a_platforms_annotator_is_known_behind_their_pseudonym(gateway, client, photos):
    gateway.run("images", "add", photos)
    client.submit([said(client.identify(["bob"])["bob"].pseudonym, "dog", image="a.jpg", key="cvat/1.0")])

    assert Person(gateway, "bob").work_through() == ["b.jpg", "more/c.jpg"]


def test_no_image_is_offered_under_a_name_that_its_marks_could_not_have(gateway, photos):
    save_target(photos / " padded.jpg", (1, 1))

    assert "Added 3 images" in gateway.run("images", "add", photos)
    assert "spaces around it" in gateway.run("images", "add", photos, "--prefix", " ", code=1)
