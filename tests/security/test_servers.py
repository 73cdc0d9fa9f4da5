"""Redis and PostgreSQL are who they say, and the ones that the options name."""

import pytest
from click.testing import CliRunner
from kombu.exceptions import OperationalError
from redis import RedisError

from benchmarks.rigs.servers import Suite, free_ports, natvocab, redis_server
from natvocab.cli import main
from natvocab.errors import InputError
from natvocab.rpc.errors import Unavailable
from natvocab.rpc.serving.queue import QUEUE, celery_app, send_chain
from natvocab.rpc.serving.redis_address import check_redis, redis_client
from natvocab_vocab.store.sql.database import Database


def send(url):
    with celery_app(url) as app:
        app.conf.broker_transport_options["max_retries"] = 0
        send_chain(app, "default", "batch")


@pytest.fixture
def tls_port(authority):
    """Of a Redis whose certificate is for 127.0.0.1, and not for localhost."""
    tls, port = authority.issue("redis.test"), free_ports()
    files = ("--tls-cert-file", tls.cert, "--tls-key-file", tls.key)
    with redis_server("--tls-port", port, "--tls-auth-clients", "no", *files):
        yield port


@pytest.mark.servers
@pytest.mark.parametrize(
    ("url", "is_trusted", "cause"),
    [
        ("rediss://127.0.0.1:{port}", False, "certificate verify failed"),
        ("REDISS://127.0.0.1:{port}/0?ssl_check_hostname=true", False, "certificate verify failed"),
        ("rediss://localhost:{port}", True, "Hostname mismatch"),
        ("rediss://localhost:{port}/0?ssl_ca_certs={ca}", False, "Hostname mismatch"),
    ],
)
def test_no_client_talks_to_a_redis_with_a_wrong_certificate(
    tls_port, authority, monkeypatch, url, is_trusted, cause
):
    url = url.format(port=tls_port, ca=authority.ca)
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca))

    with pytest.raises(OperationalError, match=cause):
        send(url)
    with pytest.raises(RedisError, match=cause):
        redis_client(url).ping()


@pytest.mark.servers
def test_a_redis_with_the_right_certificate_gets_the_chains(tls_port, authority, monkeypatch):
    url = f"rediss://127.0.0.1:{tls_port}"
    send(f"{url}/0?ssl_ca_certs={authority.ca}")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca))
    send(url)

    assert redis_client(url).llen(QUEUE) == 2


@pytest.mark.servers
def test_a_suite_streams_through_a_verified_redis_whatever_celerys_variables_say(
    tls_port, authority, tmp_path
):
    (tmp_path / "marks.csv").write_text("image,annotator,text\npark.jpg,ann,dog\n")
    environment = {"SSL_CERT_FILE": str(authority.ca), "CELERY_BROKER_URL": "memory://"}

    with Suite(
        tmp_path / "data", "--redis", f"rediss://127.0.0.1:{tls_port}", environment=environment
    ) as suite:
        assert (
            "reflects" in natvocab("send", tmp_path / "marks.csv", "--server", suite.server, "--wait").stdout
        )


@pytest.mark.parametrize("rest", ["?ssl_cert_reqs=requierd", "?ssl_cert_reqs=true", "/0;redis://127.0.0.1:2"])
def test_a_url_that_celery_would_read_as_unchecked_is_refused(rest):
    with pytest.raises(InputError, match="Redis"):
        check_redis(f"rediss://127.0.0.1:1{rest}")


@pytest.mark.parametrize(
    "name", ["BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND", "CONFIG_MODULE", "LOADER"]
)
def test_celerys_own_variables_change_nothing(name, tmp_path, monkeypatch):
    ours, other = "redis://127.0.0.1:1", "redis://127.0.0.1:2"
    (tmp_path / "elsewhere.py").write_text(f"broker_read_url = result_backend = {other!r}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv(
        f"CELERY_{name}", {"CONFIG_MODULE": "elsewhere", "LOADER": "elsewhere:Loader"}.get(name, other)
    )

    app = celery_app(ours)

    assert (app.conf.broker_read_url, app.conf.broker_write_url) == (ours, ours)
    assert app.conf.result_backend is None


@pytest.mark.servers
def test_a_postgresql_on_another_machine_must_show_a_certificate(postgresql, monkeypatch):
    url = postgresql.new_database()
    monkeypatch.setattr("natvocab_vocab.store.sql.database.is_loopback", lambda host: False)

    with pytest.raises(Unavailable, match=r"(?s)SSL was required.*sslmode=disable"):
        Database(url)
    Database(f"{url}?sslmode=disable").close()
    for variable in ({"PGSSLMODE": "disable"}, {"NATVOCAB_PLAINTEXT": "true"}):
        assert (
            CliRunner().invoke(main, ["migrate", "--database", url, "--timeout", "0"], env=variable).exit_code
            == 0
        )
