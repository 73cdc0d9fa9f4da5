"""Which addresses a connection may call. A dataset's admin chooses the URL, and the operator limits it."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

from requests import ConnectionError, PreparedRequest, Response
from requests.adapters import HTTPAdapter
from requests.utils import select_proxy
from urllib3 import HTTPConnectionPool
from urllib3.exceptions import ConnectTimeoutError, NewConnectionError
from urllib3.util import Retry

from natvocab.errors import InputError

# `ipaddress` takes these for public: two clouds' own services, 6to4, and site-local addresses.
_INTERNAL = [ip_network(one) for one in ("192.0.0.0/24", "168.63.129.16", "2002::/16", "fec0::/10")]


class AllowedHosts:
    """Public addresses, and the host names and networks in `allowed`. None allows every address."""

    def __init__(self, allowed: Iterable[str] | None = None) -> None:
        self._is_open = allowed is None
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allowed or ():
            try:
                self._networks.append(ip_network(entry))
            except ValueError:
                if not all(part.replace("-", "").isalnum() for part in entry.split(".")):
                    raise InputError(
                        f"NATVOCAB_PLATFORM_HOSTS has {entry!r}, which is no host name and no network.\n"
                        "Write them as in labels.tools.svc,10.2.0.0/16, with no scheme or port."
                    ) from None
                self._names.add(entry.lower())

    def allows(self, host: str, address: str) -> bool:
        """Whether a connection may go to an address that `host` has resolved to."""
        parsed = ip_address(address)
        is_listed = host.lower() in self._names or any(parsed in network for network in self._networks)
        return self._is_open or is_listed or _is_public(parsed)

    def addresses(self, host: str) -> list[str]:
        """Those of a host's that are allowed, if any is."""
        found = (str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
        if not (allowed := [address for address in found if self.allows(host, address)]):
            raise InputError(
                f"The gateway may not call {host}, which has no public address.\n"
                "Its operator can allow that host or its network in NATVOCAB_PLATFORM_HOSTS."
            )
        return allowed

    def adapter(self, retry: Retry) -> HTTPAdapter:
        return HTTPAdapter(max_retries=retry) if self._is_open else _Checking(self, retry)


class _Checking(HTTPAdapter):
    """Connects to the very address that was checked, since a name can resolve differently a second time."""

    def __init__(self, hosts: AllowedHosts, retry: Retry) -> None:
        super().__init__(max_retries=retry)
        self._hosts = hosts
        pools = self.poolmanager.pool_classes_by_scheme
        self.poolmanager.pool_classes_by_scheme = {name: _pinned(pool, hosts) for name, pool in pools.items()}

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        """An operator's proxy makes the connection itself, so then only the name can be checked."""
        url = str(request.url)
        if select_proxy(url, options.get("proxies")):
            try:
                self._hosts.addresses(urlsplit(url).hostname or "")
            except OSError as error:
                raise ConnectionError from error
        return super().send(request, *arguments, **options)


def _pinned(pool: Any, hosts: AllowedHosts) -> type[HTTPConnectionPool]:
    def connect(connection: Any) -> None:
        """Only the socket sees the address. The certificate and the Host header go by the name."""
        connection.server_hostname = name = connection.host
        try:
            with suppress(socket.gaierror):
                for address in hosts.addresses(name):
                    connection.host = address
                    with suppress(ConnectTimeoutError, NewConnectionError):
                        pool.ConnectionCls.connect(connection)
                        return
        finally:
            connection.host = name
        raise NewConnectionError(connection, "No address answers.")

    checked = type(pool.ConnectionCls.__name__, (pool.ConnectionCls,), {"connect": connect})
    return type(pool.__name__, (pool,), {"ConnectionCls": checked})


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    """Every IPv6 form of an IPv4 address, NAT64's included, is reserved or internal."""
    is_special = address.is_multicast or address.is_reserved or getattr(address, "ipv4_mapped", None)
    return address.is_global and not is_special and not any(address in network for network in _INTERNAL)
