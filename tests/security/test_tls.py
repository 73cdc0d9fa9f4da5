import shutil
from dataclasses import replace

import pytest

from natvocab.errors import InputError
from natvocab.rpc import channels
from natvocab.rpc.channels import open_channel
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Unavailable
from natvocab.rpc.security.credentials import Credentials, Tls
from natvocab.rpc.security.settings import Security
from natvocab.suite.secrets import first_name
from tests.security.authority import Authority
from tests.security.harness import Quiet, Vocab, call, quiet_server


@pytest.fixture
def stranger(tmp_path):
    return Authority(tmp_path / "theirs")


def refusal(address, tls):
    """Empty if the call went through."""
    with open_channel(address, Credentials(tls=tls)) as channel:
        try:
            call(channel)
        except Unavailable as error:
            return str(error)
    return ""


def test_a_client_must_trust_the_server_and_is_told_how(authority, stranger):
    with quiet_server(tls=authority.issue("vocab.test")) as address:
        assert refusal(address, Tls(ca=authority.ca)) == ""
        assert refusal(address, Tls(ca=authority.ca, name="vocab.test")) == ""
        assert "is for another name" in refusal(address, Tls(ca=authority.ca, name="other.test"))
        assert "is not trusted" in refusal(address, Tls(ca=stranger.ca))
        assert "is not trusted" in refusal(address, Tls(name="vocab.test"))
        assert "If it uses TLS, set NATVOCAB_TLS_CA" in refusal(address, Tls())
    with quiet_server(tls=authority.issue("old.test", days=-1)) as address:
        assert "has expired" in refusal(address, Tls(ca=authority.ca))
    with quiet_server() as address:
        assert "does not use TLS" in refusal(address, Tls(ca=authority.ca))


def test_mutual_tls_takes_only_certificates_of_its_authority(authority, stranger):
    with quiet_server(tls=authority.issue("vocab.test"), mutual_tls=True) as address:
        assert refusal(address, authority.issue("ann")) == ""
        assert "NATVOCAB_TLS_CERT" in refusal(address, Tls(ca=authority.ca))
        assert "NATVOCAB_TLS_CERT" in refusal(address, replace(stranger.issue("eve"), ca=authority.ca))


def test_one_service_checks_tokens_at_another_over_mutual_tls(authority, tmp_path):
    with Vocab(str(tmp_path / "db"), tls=authority.issue("suite.test"), mutual_tls=True) as vocab:
        credentials = Credentials(vocab.mint("read", "default").secret, authority.issue("ann"))

        with open_channel(vocab.beside(Quiet()), credentials) as channel:
            call(channel)


def test_a_server_takes_a_renewed_certificate_once_its_key_has_come_too(authority):
    served, renewed = authority.issue("old.test"), authority.issue("new.test")
    with quiet_server(tls=served) as address:
        shutil.copy(renewed.cert, served.cert)
        assert refusal(address, Tls(ca=authority.ca, name="old.test")) == ""

        shutil.copy(renewed.key, served.key)
        assert refusal(address, Tls(ca=authority.ca, name="new.test")) == ""


def test_an_open_channel_takes_a_renewed_certificate(authority, monkeypatch):
    monkeypatch.setattr(channels, "_RENEW_SECONDS", 0)
    with (
        quiet_server(tls=authority.issue("vocab.test"), mutual_tls=True) as address,
        open_channel(address, Credentials(tls=authority.issue("worker", days=-1))) as channel,
    ):
        with pytest.raises(Unavailable):
            call(channel)

        authority.issue("worker")

        call(channel)


def test_files_that_cannot_serve_are_named_before_anything_starts(authority, tmp_path):
    good, other = authority.issue("one"), authority.issue("two")
    for changes, message in [
        ({"cert": tmp_path / "missing.pem"}, "Cannot read .*missing.pem: No such file"),
        ({"key": other.key}, "not a certificate and its key"),
        ({"ca": good.key}, "holds no certificate"),
        ({"key": None}, "go together"),
    ]:
        for use in (Security, lambda tls: open_channel("127.0.0.1:1", Credentials(tls=tls))):
            with pytest.raises(InputError, match=message):
                use(tls=replace(good, **changes))
    with pytest.raises(InputError, match="Mutual TLS takes"):
        Security(tls=replace(good, ca=None), mutual_tls=True)


@pytest.mark.parametrize(
    ("address", "is_encrypted"),
    [
        ("127.0.0.1:7070", False),
        ("localhost:7070", False),
        ("[::1]:7070", False),
        ("ipv4:127.0.0.1:1,127.0.0.2:1", False),
        ("ipv4:127.0.0.1:1,192.0.2.1:1", True),
        ("192.0.2.1:7070", True),
        ("localhost.example.org:7070", True),
        ("dns://127.0.0.1/vocab.example.org:7070", True),
    ],
)
def test_a_token_leaves_this_machine_only_encrypted_unless_plaintext_is_asked_for(address, is_encrypted):
    assert Credentials("token").encrypts(address) == is_encrypted
    assert not Credentials.from_environment({"NATVOCAB_TOKEN": "a", "NATVOCAB_PLAINTEXT": "true"}).encrypts(
        address
    )


def test_a_channel_and_a_client_keep_to_that(monkeypatch):
    monkeypatch.setattr("natvocab.rpc.security.credentials.is_loopback", lambda host: False)
    with quiet_server() as address:
        with (
            open_channel(address, Credentials("token")) as channel,
            pytest.raises(Unavailable, match="PLAINTEXT"),
        ):
            call(channel)
        with (
            Client(address, credentials=Credentials()) as client,
            pytest.raises(InputError, match="not encrypted"),
        ):
            client.with_token("token")


def test_up_finds_a_name_to_expect_in_the_operators_certificate(authority):
    assert first_name(authority.issue("*.example.org").cert.read_bytes()) == "natvocab.example.org"
