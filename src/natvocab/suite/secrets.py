"""The secrets of `natvocab up`: those in the environment, or else made once and kept in the data folder."""

import ipaddress
import os
import secrets
import shlex
import socket
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from natvocab.errors import InputError
from natvocab.permissions import make_private
from natvocab.rpc.security.credentials import Certificates, Credentials

ADMIN_TOKEN, SERVICE_TOKEN = "admin.token", "service.token"
_ONLY_WHEN_SECURED = (ADMIN_TOKEN, SERVICE_TOKEN, "key.pem", "redis.conf")
_CERTIFICATE_LIFE = timedelta(days=3_650)


class Secrets:
    def __init__(self, data: Path) -> None:
        self._folder = data / "secrets"

    def ran_secured(self) -> bool:
        """Whether the folder has ever run secured."""
        return any(os.path.lexists(self._folder / file) for file in _ONLY_WHEN_SECURED)

    def variable(self, name: str, file: str) -> dict[str, str]:
        make_private(self._folder / file)
        return {name: os.environ.get(name) or self._text(file)}

    def service_token(self) -> dict[str, str]:
        """A token is stored even if the environment has one, so the folder stays secured without that."""
        self._text(SERVICE_TOKEN)
        return self.variable("NATVOCAB_SERVICE_TOKEN", SERVICE_TOKEN)

    def tls(self, host: str) -> dict[str, str]:
        """The processes reach each other on loopback, which the operator's certificate may not name."""
        given = Credentials.from_environment().tls
        if given.cert:
            Certificates(given)
            return {"NATVOCAB_TLS_NAME": given.name or first_name(given.cert.read_bytes())}
        if given.plaintext:
            return {"NATVOCAB_TLS_CA": "", "NATVOCAB_TLS_NAME": ""}
        key = self._kept("key.pem", new_key)
        names = ["localhost", "127.0.0.1", "::1", socket.gethostname(), host]
        cert = self._kept("cert.pem", lambda: self_signed(key.read_bytes(), names))
        settings = {"CERT": cert, "KEY": key, "CA": cert, "NAME": "localhost"}
        return {f"NATVOCAB_TLS_{name}": str(value) for name, value in settings.items()}

    def redis(self) -> tuple[str, Path]:
        """A password, and a file that sets it, since a flag would show in the list of processes."""
        settings = self._kept("redis.conf", lambda: f"requirepass {secrets.token_hex(32)}\n".encode())
        return settings.read_text(encoding="utf-8").split()[-1], settings

    def client_instructions(self, vocab: Mapping[str, str]) -> list[str]:
        """What clients must set to call a vocab service with this environment. It shows no secret."""
        if "NATVOCAB_SERVICE_TOKEN" not in vocab:
            return []
        file = shlex.quote(str(self._folder / ADMIN_TOKEN))
        token = "$NATVOCAB_ADMIN_TOKEN" if os.environ.get("NATVOCAB_ADMIN_TOKEN") else f"$(cat {file})"
        lines = [
            f"{self._folder.parent} is secured, and stays secured with or without --secure.",
            "Calls need a token. To be the admin, who makes others with `natvocab token create`:",
            f"  export NATVOCAB_TOKEN={token}",
        ]
        for name in ("NATVOCAB_TLS_CA", "NATVOCAB_TLS_NAME"):
            if value := vocab.get(name, os.environ.get(name)):
                lines.append(f"  export {name}={shlex.quote(value)}")
        return lines

    def _text(self, file: str) -> str:
        return (
            self._kept(file, lambda: f"{secrets.token_hex(32)}\n".encode())
            .read_text(encoding="utf-8")
            .strip()
        )

    def _kept(self, file: str, make: Callable[[], bytes]) -> Path:
        path = self._folder / file
        make_private(path)
        try:
            if not (path.exists() and path.read_bytes().strip()):
                self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._folder.mkdir(mode=0o700, exist_ok=True)
                path.touch(mode=0o600)
                path.write_bytes(make())
        except OSError as error:
            raise InputError(
                f"Cannot use {path}: {error.strerror}.\nGive --data a folder that you can write to."
            ) from None
        return path


def new_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def self_signed(key: bytes, hosts: Iterable[str]) -> bytes:
    """A certificate in PEM. It cannot sign others, so whoever trusts it trusts this suite alone."""
    private = serialization.load_pem_private_key(key, None)
    assert isinstance(private, ec.EllipticCurvePrivateKey)
    name, now = x509.Name.from_rfc4514_string("CN=natvocab"), datetime.now(UTC)
    return (
        x509.CertificateBuilder(name, name, private.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _CERTIFICATE_LIFE)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, dict.fromkeys(hosts))), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(private, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )


def first_name(cert: bytes) -> str:
    """A host that the certificate is valid for, or nothing."""
    for extension in x509.load_pem_x509_certificate(cert).extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            for name in extension.value:
                if isinstance(name, x509.DNSName | x509.IPAddress):
                    return str(name.value).replace("*", "natvocab")
    return ""


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
