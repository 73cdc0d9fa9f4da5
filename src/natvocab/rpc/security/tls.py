"""PEM files as gRPC's credentials. They are checked first, since gRPC would only fail to connect."""

import logging
import ssl
from pathlib import Path

import grpc

from natvocab.errors import InputError
from natvocab.rpc.security.credentials import Tls

log = logging.getLogger("natvocab.tls")

Pems = tuple[bytes | None, bytes | None, bytes | None]


class Certificates:
    """`pems` are the authority, the key and the certificate, as they last made sense together."""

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


def server_credentials(tls: Tls, *, mutual: bool) -> grpc.ServerCredentials:
    """Each new connection gets the certificate that is in the files then."""
    certificates = Certificates(tls)

    def configuration() -> grpc.ServerCertificateConfiguration:
        ca, key, cert = certificates.pems
        assert key and cert
        return grpc.ssl_server_certificate_configuration([(key, cert)], ca if mutual else None)

    return grpc.dynamic_ssl_server_credentials(
        configuration(),
        lambda: configuration() if certificates.renew() else None,  # type: ignore[arg-type,return-value]
        require_client_authentication=mutual,
    )


def _read(path: Path | None, variable: str) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}.\nSet NATVOCAB_TLS_{variable} to a PEM file."
        ) from None
