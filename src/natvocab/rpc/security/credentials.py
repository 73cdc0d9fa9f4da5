"""Tokens and TLS certificates: what a process shows to others, and whom it trusts."""

import ipaddress
import logging
import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import click

from natvocab.errors import InputError

# What a header can carry, less the comma that separates tokens in a list.
TOKEN_SHAPE = re.compile(r"[!-+\--~]{1,512}")


@dataclass(frozen=True, kw_only=True)
class Tls:
    """PEM files. `cert` and `key` are this process's own, as a server and as a client.

    `ca` is whom to trust, by default the public authorities. `name` is expected in a server's certificate
    instead of its address. `plaintext` lets tokens travel unencrypted beyond loopback, as inside a mesh.
    """

    cert: Path | None = None
    key: Path | None = None
    ca: Path | None = None
    name: str | None = None
    plaintext: bool = False

    def __post_init__(self) -> None:
        if bool(self.cert) != bool(self.key):
            raise InputError(
                "A certificate and its key go together.\nSet both NATVOCAB_TLS_CERT and NATVOCAB_TLS_KEY."
            )


@dataclass(frozen=True)
class Credentials:
    token: str = field(default="", repr=False)
    tls: Tls = field(default_factory=Tls)

    def __post_init__(self) -> None:
        if self.token and not TOKEN_SHAPE.fullmatch(self.token):
            raise InputError(
                "The token has a space, a comma or a character that is not ASCII, or is too long.\n"
                "Set NATVOCAB_TOKEN to one token, as it was printed."
            )

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        def text(name: str) -> str:
            return environment.get(f"NATVOCAB_{name}", "").strip()

        try:
            plaintext = click.BOOL(text("PLAINTEXT") or "false")
        except click.BadParameter:
            raise InputError("NATVOCAB_PLAINTEXT is not understood.\nSet it to true or false.") from None
        cert, key, ca = (
            Path(path) if path else None for path in map(text, ("TLS_CERT", "TLS_KEY", "TLS_CA"))
        )
        tls = Tls(cert=cert, key=key, ca=ca, name=text("TLS_NAME") or None, plaintext=plaintext)
        return cls(text("TOKEN"), tls)

    def encrypts(self, address: str) -> bool:
        """Whether to use TLS with HOST:PORT: when it is set up, or else to keep a token off the network."""
        if self.tls.ca or self.tls.cert or self.tls.name:
            return True
        return bool(self.token) and not self.tls.plaintext and not _stays_on_this_machine(address)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_of(address: str) -> str:
    return re.sub(r":\d+$", "", address).strip("[]")


def _stays_on_this_machine(address: str) -> bool:
    listed = re.sub(r"^(ipv4:|ipv6:|dns:///)(?!\d+$)", "", address).split(",")
    return all(is_loopback(host_of(one)) for one in listed)


log = logging.getLogger("natvocab.tls")

Pems = tuple[bytes | None, bytes | None, bytes | None]


class Certificates:
    """PEM files, checked here because with a bad one gRPC would only fail to connect.

    `pems` are the authority, the key and the certificate, as they last made sense together.
    """

    def __init__(self, tls: Tls) -> None:
        self._tls = tls
        self.pems = self._seen = self._read()
        self._check()

    def renew(self) -> bool:
        """Whether the files have changed. While they are half replaced, the old ones serve."""
        try:
            seen, self._seen = self._seen, self._read()
            if seen == self._seen:
                return False
            self._check()
        except InputError as error:
            log.warning("Keeping the old certificates", extra={"cause": str(error)})
            return False
        self.pems = self._seen
        log.info("Renewed the certificates")
        return True

    def _read(self) -> Pems:
        return _read(self._tls.ca, "CA"), _read(self._tls.key, "KEY"), _read(self._tls.cert, "CERT")

    def _check(self) -> None:
        tls, context = self._tls, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            if tls.ca:
                context.load_verify_locations(tls.ca)
        except OSError:
            raise InputError(f"{tls.ca} holds no certificate.\nSet NATVOCAB_TLS_CA to a PEM file.") from None
        try:
            if tls.cert:
                context.load_cert_chain(tls.cert, tls.key, password="")
        except OSError:
            raise InputError(
                f"{tls.cert} and {tls.key} are not a certificate and its key.\n"
                "Set NATVOCAB_TLS_CERT and NATVOCAB_TLS_KEY to PEM files, with no passphrase."
            ) from None


def _read(path: Path | None, variable: str) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}.\nSet NATVOCAB_TLS_{variable} to a PEM file."
        ) from None
