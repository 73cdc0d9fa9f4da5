"""A certificate authority for tests."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from natvocab.rpc.security.credentials import Tls
from natvocab.suite.secrets import new_key


class Authority:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self._folder, self._key = folder, serialization.load_pem_private_key(new_key(), None)
        self._name = x509.Name.from_rfc4514_string(f"CN={folder.name}")
        self.ca = folder / "ca.pem"
        self.ca.write_bytes(self._signed(self._name, self._key, x509.BasicConstraints(True, None), days=1))

    def issue(self, name, *, days=1):
        """For `name` and 127.0.0.1."""
        cert, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        key.write_bytes(new_key())
        hosts = x509.SubjectAlternativeName(
            [x509.DNSName(name), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        )
        private = serialization.load_pem_private_key(key.read_bytes(), None)
        cert.write_bytes(self._signed(x509.Name.from_rfc4514_string(f"CN={name}"), private, hosts, days=days))
        return Tls(cert=cert, key=key, ca=self.ca)

    def _signed(self, subject, key, extension, *, days):
        now = datetime.now(UTC)
        return (
            x509.CertificateBuilder(self._name, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=2))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
            .public_bytes(serialization.Encoding.PEM)
        )
