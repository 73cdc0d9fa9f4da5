"""Who gets through on each route. The routes are the app's own, so a new one is covered by itself."""

import hmac
import http.client
import ssl
from collections import defaultdict

import pytest
from fastapi.routing import iter_route_contexts

from natvocab.rpc.security import authentication
from natvocab_gateway import state
from natvocab_gateway.app import create_app
from natvocab_gateway.connections import Connection, Registry
from tests.gateway.harness import KEY
from tests.gateway.secured import Secured, bearer
from tests.services.rig import said

# None of these holds any data. The first takes a link in its body, and the second only drops a cookie.
OPEN = {
    ("POST", "/console/api/session"),
    ("DELETE", "/console/api/session"),
    ("GET", "/"),
    ("GET", "/console/static"),
    ("GET", "/health"),
    ("GET", "/openapi.json"),
}
# Any other route is taken to be for an admin, or in the console for a reviewer, or to read there.
FOR_WRITERS = {("POST", "/v1/datasets/{dataset}/submissions"), ("POST", "/v1/datasets/{dataset}/deletions")}
FOR_READERS = {("GET", "/v1/datasets/{dataset}/classes"), ("GET", "/v1/datasets/{dataset}/class-counts")}
ROLES = {
    ("POST", "/console/api/task"): {"annotator"},
    ("DELETE", "/console/api/task"): {"annotator"},
    ("GET", "/console/api/work"): {"annotator"},
    ("PUT", "/console/api/work"): {"annotator"},
    ("GET", "/console/api/picture"): {"annotator", "reader", "reviewer"},
    ("GET", "/console/api/pulse"): {"annotator", "reader", "reviewer"},
    ("GET", "/console/api/session"): {"annotator", "reader", "reviewer"},
}
ROUTES = {
    (method, route.path)
    for route in iter_route_contexts(create_app().routes)
    for method in route.methods or ["GET"]
    if method != "HEAD"
}
WEBHOOKS = sorted(route for route in ROUTES if route[1].startswith("/webhooks/"))
CONSOLE = sorted(route for route in ROUTES - OPEN if route[1].startswith("/console/"))
API = sorted(ROUTES - OPEN - {*WEBHOOKS, *CONSOLE})
NOT_JSON = b"{"  # so a refusal shows that the body was not looked at first
PASSED = {200, 204, 400, 404, 422}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with Secured(tmp_path_factory.mktemp("secured")) as secured:
        yield secured


@pytest.fixture(scope="module")
def gateway(secured):
    with pytest.MonkeyPatch.context() as patch:
        for module in (authentication, state):
            patch.setattr(module, "FAILURES_PER_SECOND", 0)
        gateway = secured.gateway()
    with gateway:
        yield gateway


@pytest.fixture(scope="module")
def ask(secured, gateway):
    def ask(method, path, headers, **steps):
        url = gateway.url + path.format_map(defaultdict(lambda: "1", {"dataset": "ours"} | steps))
        headers = headers | {"Content-Type": "application/json"}
        return session.request(method, url, headers=headers, data=NOT_JSON, timeout=60)

    with secured.session() as session:
        yield ask


def cookie(gateway, link):
    return {"Cookie": f"natvocab-link-{gateway.address.rpartition(':')[2]}={link}"}


def test_the_open_routes_exist_and_the_others_are_many():
    assert OPEN < ROUTES
    assert len(API) >= 6 and len(WEBHOOKS) >= 3 and len(CONSOLE) >= 27


def test_openapi_describes_every_route():
    paths = create_app().openapi()["paths"]

    assert {(method.upper(), path) for path in paths for method in paths[path]} >= ROUTES - OPEN


@pytest.mark.parametrize(("method", "path"), API)
def test_the_api_takes_a_live_token_of_enough_scope_for_its_dataset(secured, gateway, ask, method, path):
    enough, too_small = ("write", "read") if (method, path) in FOR_WRITERS else ("admin", "write")
    refused = {
        "none": ({}, 401),
        "revoked": (bearer(secured.token("admin", revoked=True)), 401),
        "a link": (bearer(secured.link("reviewer")), 401),
        "a link's cookie": (cookie(gateway, secured.link("reviewer")), 401),
        "too small": (bearer(secured.token(too_small)), 403),
        "another dataset's": (bearer(secured.token("admin", "theirs")), 403),
    }

    if (method, path) in FOR_READERS:
        enough = "read"
        del refused["too small"]

    for kind, (headers, status) in refused.items():
        assert ask(method, path, headers).status_code == status, kind
    assert ask(method, path, bearer(secured.token("admin")), dataset="missing").status_code == 403
    assert ask(method, path, bearer(secured.token(enough))).status_code in PASSED


@pytest.fixture(scope="module")
def links(secured):
    live = {role: secured.link(role) for role in ("annotator", "reader", "reviewer")}
    return live, [secured.link(role, revoked=True) for role in live], secured.token("admin")


@pytest.mark.parametrize(("method", "path"), CONSOLE)
def test_the_console_takes_a_live_link_of_the_right_role(gateway, ask, links, method, path):
    live, revoked, token = links
    allowed = ROLES.get((method, path), {"reader", "reviewer"} if method == "GET" else {"reviewer"})

    for headers in ({}, bearer(token), *(cookie(gateway, one) for one in (token, *revoked))):
        assert ask(method, path, headers).status_code == 401
    for role, link in live.items():
        assert ask(method, path, cookie(gateway, link)).status_code in (PASSED if role in allowed else {403})


@pytest.mark.slow
def test_no_console_route_lets_a_request_choose_another_dataset(secured, gateway, ask, monkeypatch):
    monkeypatch.setattr("natvocab_gateway.console.routes._CATCH_UP_SECONDS", 0.1)  # no worker runs here
    secured.client.submit([said("ann", "dog", image="private.jpg")])
    ours, theirs = (cookie(gateway, secured.link("reviewer", dataset)) for dataset in ("ours", "theirs"))
    query = "?dataset=ours&size=3&alpha=0.5&text=dog"

    def showing(headers):
        return [path for method, path in CONSOLE if "private.jpg" in ask(method, path + query, headers).text]

    assert (showing(ours), showing(theirs)) == (["/console/api/images"], [])


@pytest.mark.parametrize(("method", "path"), WEBHOOKS)
def test_a_webhook_takes_the_secret_of_a_live_connection_of_its_own(secured, ask, method, path):
    platform, registry = path.split("/")[2], Registry(secured.client, KEY)
    other_platform = "cvat" if platform == "caesar" else "caesar"
    name, sibling, removed = (f"{platform}-{number}" for number in range(3))
    for one in (
        Connection(dataset="ours", name=name, platform=platform, secret="right"),
        Connection(dataset="theirs", name=name, platform=platform, secret="theirs"),
        Connection(dataset="ours", name=sibling, platform=other_platform, secret="sibling"),
        Connection(dataset="ours", name=removed, platform=platform, secret="removed"),
    ):
        registry.save(one, replaces=b"")
    registry.remove("ours", removed)

    def deliver(name, secret):
        signature = hmac.new(secret.encode(), NOT_JSON, "sha256").hexdigest()
        headers = {"X-Natvocab-Secret": secret, "X-Signature-256": f"sha256={signature}"}
        return ask(method, path, headers, name=name, secret=secret).status_code

    assert ask(method, path, bearer(secured.token("admin")), name=name).status_code == 401
    assert [deliver(name, "theirs"), deliver(sibling, "sibling"), deliver(removed, "removed")] == [401] * 3
    assert deliver(name, "right") == (204 if platform == "caesar" else 400)


@pytest.mark.parametrize(("method", "path"), [one for one in API + CONSOLE + WEBHOOKS if one[0] != "GET"])
def test_a_stranger_is_refused_before_sending_the_body(secured, gateway, method, path):
    context = ssl.create_default_context(cafile=secured.tls.ca)
    connection = http.client.HTTPSConnection(gateway.address, context=context, timeout=30)

    connection.request(method, path.format_map(defaultdict(lambda: "1")), headers={"Content-Length": "1000"})

    assert connection.getresponse().status == 401
    connection.close()
