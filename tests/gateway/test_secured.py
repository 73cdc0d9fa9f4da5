"""The gateway with tokens and TLS: its commands, its limits, and the names that it is reached by."""

import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import repeat
from types import SimpleNamespace

import pytest
from urllib3.connection import HTTPConnection

from benchmarks.rigs.servers import until
from natvocab.errors import InputError
from natvocab.rpc.client.gateway import Gateway
from natvocab.rpc.errors import Unavailable
from natvocab_gateway import connectors, following, state
from natvocab_gateway.connections import Connection
from natvocab_gateway.connectors import rest
from natvocab_gateway.connectors.hosts import AllowedHosts
from tests.gateway.harness import texts
from tests.gateway.secured import Secured, bearer, write_certificate
from tests.security.authority import Authority

SUBMIT = "/v1/datasets/ours/submissions"
DOG = {"submissions": [{"image": "a.jpg", "annotator": "ann", "marks": [{"text": "dog"}]}]}


@pytest.fixture
def secured(tmp_path):
    with Secured(tmp_path) as secured:
        yield secured


def at(url):
    return Connection(name="cvat", platform="cvat", dataset="ours", secret="", url=url)


def as_holder_of(gateway, secured, token, **more):
    settings = {"TOKEN": token, "TLS_CA": str(secured.tls.ca), "DATASET": "ours"} | more
    gateway.environment = {f"NATVOCAB_{name}": value for name, value in settings.items()}
    return gateway


def test_the_commands_work_with_an_admins_token_over_tls(secured, cvat):
    cvat.draw(1, ["dog"])
    with secured.gateway(platform_hosts=["127.0.0.1"]) as gateway:
        admin = secured.token("admin")
        as_holder_of(gateway, secured, admin).run("connect", "cvat", cvat.url, "--project", 7)

        assert texts(secured.client) == ["dog"]
        assert cvat.webhook["target_url"].startswith(f"https://{gateway.address}/webhooks/cvat/ours/")
        assert f"ann  https://{gateway.address}/#/join" in gateway.run("links", "add", "ann")
        assert "no difference" in as_holder_of(gateway, secured, admin, TLS_NAME="natvocab.test").run("sync")
        assert "not trusted" in as_holder_of(gateway, secured, admin, TLS_NAME="other.test").run(
            "sync", code=1
        )
        assert "admin" in as_holder_of(gateway, secured, secured.token("write")).run("sync", code=1)
        assert "NATVOCAB_TOKEN" in as_holder_of(gateway, secured, "").run("connect", "list", code=1)
        as_holder_of(gateway, secured, secured.token("admin", "theirs"), DATASET="theirs")
        assert "no connections" in gateway.run("connect", "list")


def test_a_reader_sees_that_a_connector_fails_but_not_its_address(secured, cvat):
    with secured.gateway(platform_hosts=["127.0.0.0/8"]) as gateway, secured.session() as browser:
        as_holder_of(gateway, secured, secured.token("admin")).run(
            "connect", "cvat", cvat.url, "--project", 7
        )
        cvat.faults["."] = repeat(400)
        assert cvat.url in gateway.run("sync", code=1)
        browser.post(f"{gateway.url}/console/api/session", json={"token": secured.link("reader")})

        (connector,) = browser.get(f"{gateway.url}/console/api/pulse").json()["connectors"]

    assert connector["error"] == "An admin sees the cause with `natvocab connect list`."


def test_a_token_is_not_sent_unencrypted_beyond_loopback(monkeypatch):
    monkeypatch.setenv("NATVOCAB_TOKEN", "secret")

    assert Gateway.at("vocab.test:7070", None, "ours").url == "https://vocab.test:7074"
    with pytest.raises(InputError, match="unencrypted"):
        Gateway.at("vocab.test:7070", "http://gateway.test", "ours")
    monkeypatch.setenv("NATVOCAB_PLAINTEXT", "true")
    assert Gateway.at("vocab.test:7070", None, "ours").url == "http://vocab.test:7074"


def test_a_renewed_certificate_is_served_without_a_restart(secured, tmp_path):
    (folder := tmp_path / "own").mkdir()
    with secured.gateway(tls=replace(write_certificate(folder, "old.test"), ca=secured.tls.ca)) as gateway:
        address = gateway.address.split(":")
        assert ssl.get_server_certificate(address) == (folder / "cert.pem").read_text()

        write_certificate(folder, "new.test")

        assert ssl.get_server_certificate(address) == (folder / "cert.pem").read_text()


def test_the_console_and_the_api_work_behind_a_service_an_ingress_and_a_forwarded_port(secured):
    link, token, session = secured.link("reader"), secured.token("write"), "/console/api/session"
    with secured.gateway() as one, secured.gateway(console_url="https://labels.test") as other:
        for host, origin, joining in [
            ("natvocab-gateway:7074", "https://natvocab-gateway:7074", one),
            ("labels.test", "https://labels.test", one),
            ("localhost:8080", "http://localhost:8080", one),
            ("natvocab-gateway:7074", "https://labels.test", other),
        ]:
            with secured.session() as proxy:
                proxy.headers.update({"Host": host, "Origin": origin})
                cookie = proxy.post(joining.url + session, json={"token": link}).headers["Set-Cookie"]
                proxy.headers["Cookie"] = cookie.partition(";")[0]

                assert ("Secure" in cookie) == origin.startswith("https")
                assert proxy.get(other.url + session).json()["role"] == "reader"
                assert (
                    proxy.get(one.url + session, headers={"Origin": "https://else.test"}).status_code == 403
                )
                assert proxy.post(one.url + SUBMIT, json=DOG, headers=bearer(token) | {"Origin": None}).ok
    assert texts(secured.client) == ["dog"]


def test_each_token_link_and_connection_has_its_own_rate_limit(secured):
    with secured.gateway(rate_limit=0.01) as gateway, secured.session() as session:

        def a_token():
            return "POST", SUBMIT, {"headers": bearer(secured.token("write")), "json": DOG}

        def a_link():
            return "POST", "/console/api/session", {"json": {"token": secured.link("reader")}}

        def a_connection(datasets=iter(["ours", "theirs"])):  # noqa: B008
            url, admin = (
                f"{gateway.url}/v1/datasets/{(name := next(datasets))}/connections",
                secured.token("admin", name),
            )
            made = session.post(url, json={"platform": "caesar"}, headers=bearer(admin))
            return (
                "POST",
                made.json()["webhook_path"],
                {"json": {"id": 1, "subject_id": 1, "annotations": {}}},
            )

        for make in (a_token, a_link, a_connection):
            first, second = make(), make()
            answers = [
                session.request(m, gateway.url + path, **rest) for m, path, rest in (first, first, second)
            ]

            assert [one.status_code == 429 for one in answers] == [False, True, False]
            assert 1 < int(answers[1].headers["Retry-After"]) <= 100


def test_failed_attempts_are_limited_for_each_client_and_lock_no_link_out(secured, monkeypatch):
    monkeypatch.setattr(state, "FAILURES_PER_SECOND", 0.01)
    monkeypatch.setattr("natvocab.rpc.security.authentication.FAILURES_PER_SECOND", 0.01)
    with (
        secured.gateway() as direct,
        secured.gateway(trusted_proxies=["127.0.0.0/8"]) as proxied,
        secured.session() as session,
    ):

        def statuses(gateway, path):
            headers = [bearer(n) | {"X-Forwarded-For": f"192.0.2.{n // 2}"} for n in range(3)]
            return [session.post(gateway.url + path, headers=one).status_code for one in headers]

        for path in (SUBMIT, "/webhooks/caesar/ours/name/secret"):
            assert (statuses(direct, path), statuses(proxied, path)) == ([401, 429, 429], [401, 429, 401])
        join = f"{direct.url}/console/api/session"
        assert [
            session.post(join, json={"token": one}).status_code for one in ("", secured.link("reader"))
        ] == [429, 204]


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_body_that_is_read_before_its_sender_is_known_must_be_small(gateway, cvat):
    gateway.run("connect", "cvat", cvat.url, "--project", 7, "--name", "one")

    for path in ("/console/api/session", "/webhooks/cvat/default/one"):
        assert gateway.post(path, json={"token": "x" * 2**20}).status_code == 413


@pytest.mark.parametrize("spelling", ["{}", "{}/%7Ea/../b"])
def test_by_default_an_admin_cannot_make_the_gateway_call_a_private_address(secured, cvat, spelling):
    url = spelling.format(cvat.url)
    with secured.gateway() as gateway:
        as_holder_of(gateway, secured, secured.token("admin"))
        for platform, address in (("cvat", url), ("label-studio", url.replace("127.0.0.1", "localhost"))):
            refusal = gateway.run(
                "connect", platform, address, "--project", 7, token="a.personal.token", code=1
            )
            assert "NATVOCAB_PLATFORM_HOSTS" in refusal
    assert cvat.requests == []


def test_the_address_is_checked_at_every_pull_and_behind_a_proxy(secured, cvat, monkeypatch):
    admin, url = secured.token("admin"), cvat.url.replace("127.0.0.1", "localhost")
    with secured.gateway(platform_hosts=["LocalHost"]) as gateway:
        as_holder_of(gateway, secured, admin).run("connect", "cvat", url, "--project", 7)
    with secured.gateway() as gateway:
        cvat.requests.clear()
        assert "may not call localhost" in as_holder_of(gateway, secured, admin).run("sync", code=1)
        monkeypatch.setenv("http_proxy", cvat.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert "may not call localhost" in gateway.run("sync", code=1)
    assert cvat.requests == []


def test_the_check_does_not_rest_on_a_private_name_of_urllib3(cvat, monkeypatch):
    opening = HTTPConnection._new_conn
    monkeypatch.delattr(HTTPConnection, "_new_conn")
    monkeypatch.setattr(HTTPConnection, "connect", lambda self: setattr(self, "sock", opening(self)))

    with pytest.raises(InputError, match="may not call"):
        rest.Api("CVAT", at(cvat.url), AllowedHosts([])).get("/", dict)
    assert cvat.requests == []


def test_a_checked_address_is_called_by_its_name_and_not_looked_up_again(tmp_path, monkeypatch):
    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f'HTTP/1.0 200 OK\r\n\r\n"{self.headers["Host"]}"'.encode())

    def resolve(host, *arguments, **options):
        """The first address has no server."""
        asked.append(host)
        addresses = ("127.0.0.2", "127.0.0.1") if host.endswith(".test") else (host,)
        return [entry for one in addresses for entry in getaddrinfo(one, *arguments, **options)]

    asked, getaddrinfo, tls = [], socket.getaddrinfo, Authority(tmp_path).issue("labels.test")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tls.cert, tls.key)
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(rest, "_RETRY", 0)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tls.ca))
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        server.socket, port = context.wrap_socket(server.socket, server_side=True), server.server_port
        threading.Thread(target=server.serve_forever, daemon=True).start()
        right, wrong = (
            rest.Api("CVAT", at(f"https://{host}:{port}"), AllowedHosts(["127.0.0.0/8"]))
            for host in ("labels.test", "other.test")
        )

        assert [right.get("/", str), right.get("/", str)] == [f"labels.test:{port}"] * 2
        assert asked.count("labels.test") == 2
        with pytest.raises(Unavailable, match="SSLError"):
            wrong.get("/", str)
        server.shutdown()


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_platforms_answer_has_a_limit(gateway, cvat, monkeypatch):
    monkeypatch.setattr(rest, "_LARGEST_ANSWER", 10)

    assert "answered with over" in gateway.run("connect", "cvat", cvat.url, "--project", 7, code=1)


@pytest.mark.parametrize(
    "address",
    [
        *("169.254.169.254", "fe80::1", "fd00:ec2::254", "100.100.100.200", "192.0.0.192", "168.63.129.16"),
        *(
            "127.0.0.1",
            "0.0.0.0",
            "::1",
            "::",
            "10.0.0.1",
            "172.16.0.1",
            "192.168.0.1",
            "224.0.0.1",
            "fec0::1",
        ),
        *("::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::", "::a9fe:a9fe"),
    ],
)
def test_an_address_that_is_not_public_takes_the_operators_word(address):
    """This only calls the check, which opens nothing."""
    assert not AllowedHosts(["other.test", "198.51.100.0/24"]).allows("labels.test", address)
    assert AllowedHosts([address]).allows("labels.test", address) and AllowedHosts(["labels.test"]).allows(
        "labels.test", address
    )


def test_public_addresses_are_allowed_and_a_mistyped_list_is_refused():
    assert all(
        AllowedHosts([]).allows("labels.test", address) for address in ("93.184.216.34", "2606:2800::1")
    )
    for entry in ("https://labels.test", "labels.test:8080", "10.0.0.1/8"):
        with pytest.raises(InputError, match="no host name and no network"):
            AllowedHosts([entry])


def test_one_datasets_slow_platform_leaves_the_others_theirs(secured, monkeypatch):
    release, waiting = threading.Event(), []
    monkeypatch.setattr(connectors, "disconnect", lambda *_: (waiting.append(1), release.wait(60))[0])
    with secured.gateway() as gateway, ThreadPoolExecutor(9) as pool:

        def remove(dataset):
            with secured.session() as session:
                url = f"{gateway.url}/v1/datasets/{dataset}/connections/slow"
                return session.delete(url, headers=bearer(secured.token("admin", dataset))).status_code

        slow = [pool.submit(remove, "ours") for _ in range(8)]
        until(lambda: len(waiting) == 8, "the calls to wait")
        refused = remove("ours")
        slow.append(pool.submit(remove, "theirs"))
        until(lambda: len(waiting) == 9, "the other dataset's call")
        release.set()

        assert (refused, [one.result() for one in slow]) == (503, [200] * 9)


@pytest.mark.parametrize(("starting_seconds", "warnings"), [(300, 0), (0, 1)])
def test_a_missing_vocab_service_is_logged_once_and_only_after_the_time_for_a_start(
    starting_seconds, warnings, monkeypatch, caplog
):
    monkeypatch.setattr(following, "ROUND_SECONDS", 0.01)
    monkeypatch.setattr(following, "_STARTING_SECONDS", starting_seconds)
    rounds = []

    def listed():
        rounds.append(1)
        raise Unavailable("Down.")

    with following.Follower(
        SimpleNamespace(listed=listed), AllowedHosts(), client=None, patient=None
    ).following():
        until(lambda: len(rounds) > 3, "some rounds")

    assert caplog.messages.count("Cannot follow the connections now") == warnings
