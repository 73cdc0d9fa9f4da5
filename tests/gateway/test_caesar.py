import logging

import pytest
import requests

from tests.gateway.harness import texts


@pytest.fixture
def extractor(gateway):
    """Posts as Caesar does, for which an empty 200 is a failure."""
    url = gateway.run("connect", "caesar").split()[-1]

    def post(**arguments):
        answer = requests.post(url, headers={"Host": "tunnel.example.com"}, timeout=60, **arguments)
        assert answer.status_code == 204, answer.text

    post.url = url
    return post


def classification(id, user, text):
    return {
        "id": id,
        "subject_id": 5,
        "user_id": user,
        "created_at": f"2027-01-02T10:00:{id:02}Z",
        "annotations": {
            "T0": [
                {"task": "T0", "value": [{"toolIndex": 0, "x": 50, "y": 25, "details": [{"task": "T0.0.0"}]}]}
            ],
            "T0.0.0": [{"task": "T0.0.0", "markIndex": 0, "value": text}],
        },
        "metadata": {"subject_dimensions": [{"naturalWidth": 200, "naturalHeight": 100}]},
    }


def test_a_volunteers_last_classification_counts_once_in_any_order(extractor, client):
    for given in [
        (2, 1, "later"),
        (1, 1, "earlier"),
        (2, 1, "later"),
        (3, 2, "other"),
        (4, None, "a"),
        (5, None, "b"),
    ]:
        extractor(json=classification(*given))

    assert texts(client) == ["a", "b", "later", "other"]


def test_the_secret_is_needed_and_never_logged(extractor, client, caplog):
    caplog.set_level(logging.INFO)
    secret = extractor.url.rpartition("/")[2]

    statuses = [
        requests.post(url, data=content, timeout=60).status_code
        for url, content in [
            (extractor.url[:-1], b"{}"),
            (extractor.url, b'{"id": "x"}'),
            (f"{extractor.url}/", b"{}"),
        ]
    ]

    assert (statuses, texts(client)) == ([401, 400, 404], [])
    assert caplog.records and not any(secret in str(vars(record)) for record in caplog.records)


@pytest.mark.parametrize(
    ("name", "count", "reading"),
    [
        ("caesar-extractor.json", 1, ("", 0.4511, 0.3897)),
        ("caesar-extractor.v2-assembled.json", 3, ("Eyes", 0.438, 0.2851)),
    ],
)
def test_caesars_own_payloads_give_their_stated_reading(samples, extractor, client, name, count, reading):
    extractor(data=(samples / "zooniverse" / name).read_bytes())

    (submission,) = client.submissions()
    volunteer = client.identify(["zooniverse-1"])["zooniverse-1"].pseudonym
    assert (submission.annotator, len(submission.marks)) == (volunteer, count)
    assert reading in [(mark.text, round(mark.x, 4), round(mark.y, 4)) for mark in submission.marks]
