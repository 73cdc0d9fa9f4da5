import pytest
import requests

from natvocab.rpc.defaults import MAX_REQUEST_BYTES
from tests.gateway.harness import TOKEN, Gateway, texts

SUBMIT = "/v1/datasets/default/submissions"


def body(*marks, annotator="ann"):
    return {"submissions": [{"image": "a.jpg", "annotator": annotator, "marks": list(marks)}]}


DOG = body({"text": "dog", "x": 0, "y": 0.5})


def test_json_is_stored_before_the_answer_and_a_bad_submission_is_refused_alone(gateway, client):
    both = {
        "submissions": body({"text": "cat", "x": 412, "y": 0}, annotator="bob")["submissions"]
        + DOG["submissions"]
    }

    receipt = gateway.post(SUBMIT, json=both).json()

    assert receipt["outcomes"] == ["refused", "new"]
    assert "x is 412" in receipt["refusals"][0]["cause"]
    (stored,) = client.submissions()
    assert stored.marks[0].x is not None and stored.marks[0].text == "dog"


def test_numbers_are_accepted_for_names_and_counts_come_back_as_numbers(gateway, client):
    marks = [{"id": 3, "text": 747, "x": None, "attributes": {"age": 30}}]

    receipt = gateway.post(
        SUBMIT, json={"submissions": [{"image": 1, "annotator": 2, "marks": marks}]}
    ).json()

    expected = {"outcomes": ["new"], "refusals": [], "position": client.status().position, "dataset_id": 1}
    assert receipt.items() >= expected.items()
    assert texts(client) == ["747"]


def test_a_deletion_by_image_and_annotator(gateway, client):
    gateway.post(SUBMIT, json=DOG)

    answer = gateway.post(
        "/v1/datasets/default/deletions", json={"deletions": [{"image": "a.jpg", "annotator": "ann"}]}
    )

    assert (answer.json()["outcomes"], texts(client)) == (["deleted"], [])


@pytest.mark.parametrize(
    ("path", "content", "status"),
    [
        (
            "/v1/datasets/other/submissions",
            b'{"submissions": [{"image": "a", "annotator": "b", "marks": []}]}',
            404,
        ),
        (SUBMIT, b'{"submissions": [{"image": "a", "annotator": "b", "marks": [{"txet": "dog"}]}]}', 422),
        (SUBMIT, b'{"submissions": [{"image": "\\ud800", "annotator": "b", "marks": []}]}', 400),
        (
            SUBMIT,
            b'{"submissions": [{"image": "a", "annotator": "b", "marks": [], "version": %d}]}' % 2**63,
            400,
        ),
        (SUBMIT, b'{"submissions": [{"image": "a", "annotator": "b"}]}', 422),
        (SUBMIT, b'{"submissions": [], "dataset": "other"}', 422),
        (SUBMIT, b'{"submissions": [', 422),
        (SUBMIT, b"[" * 100_000, 400),
        (SUBMIT, bytes(MAX_REQUEST_BYTES + 1), 413),
    ],
    ids=["dataset", "typo", "surrogate", "version", "no marks", "two datasets", "cut", "deep", "large"],
)
def test_a_bad_request_gets_its_status_and_a_cause(gateway, path, content, status):
    answer = gateway.post(path, data=content, headers={"Content-Type": "application/json"})

    assert (answer.status_code, bool(answer.json()["detail"])) == (status, True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "example.com", "Origin": "http://example.com"},
        {"Host": "127.0.0.1.example.com"},
    ],
)
def test_other_web_sites_cannot_post(gateway, client, headers):
    assert gateway.post(SUBMIT, json=DOG, headers=headers).status_code == 403
    assert texts(client) == []


def test_the_gateways_own_pages_can_post(gateway):
    assert gateway.post(SUBMIT, json=DOG, headers={"Origin": gateway.url, "Sec-Fetch-Site": "same-origin"}).ok


@pytest.mark.slow
def test_without_the_vocab_service_nothing_is_acknowledged(rig):
    with Gateway(rig.server) as gateway:
        rig.close()
        assert gateway.post(SUBMIT, json=DOG).status_code == 503


def test_openapi_describes_submissions_and_each_webhook(gateway):
    paths = requests.get(f"{gateway.url}/openapi.json", timeout=60).json()["paths"]

    assert "/v1/datasets/{dataset}/submissions" in paths
    assert {path.split("/")[2] for path in paths if path.startswith("/webhooks")} == {
        "label-studio",
        "cvat",
        "caesar",
    }


@pytest.mark.parametrize(
    "url", [f"http://ann:{TOKEN}@127.0.0.1", f"http://127.0.0.1/?token={TOKEN}", "file:///tmp"]
)
def test_a_refused_connection_does_not_repeat_its_secrets(gateway, url):
    answer = gateway.post(
        "/v1/datasets/default/connections", json={"platform": "cvat", "url": url, "token": f"{TOKEN}\n"}
    )

    assert answer.status_code == 422
    assert TOKEN not in answer.text


@pytest.mark.parametrize("field", ["image", "annotator"])
def test_a_name_with_spaces_around_it_is_refused(gateway, field):
    receipt = gateway.post(SUBMIT, json={"submissions": [DOG["submissions"][0] | {field: "a "}]}).json()

    assert f"the {field} has spaces around it" in receipt["refusals"][0]["cause"]
