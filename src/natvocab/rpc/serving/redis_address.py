"""Where Redis is: one server, or the master that Sentinels name. A Cluster cannot carry Celery's queues."""

import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from redis import AuthenticationError, ConnectionPool, Redis, RedisError, Sentinel
from redis.backoff import NoBackoff
from redis.retry import Retry

from natvocab.errors import InputError

# The last is also how soon a worker gives up a connection that has gone silent.
TIMEOUTS: dict[str, Any] = {"socket_timeout": 5, "socket_connect_timeout": 5, "health_check_interval": 3}
# Where another Sentinel or a later attempt will do.
_BRIEFLY: dict[str, Any] = {"socket_timeout": 1, "socket_connect_timeout": 1, "retry": Retry(NoBackoff(), 0)}
# Celery alone checks nothing.
VERIFIED: dict[str, Any] = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}

_SENTINEL_SCHEMES = ("redis+sentinel", "rediss+sentinel")
_SENTINEL_PORT = 26379
_SENTINEL_OPTIONS = {"sentinel_username", "sentinel_password", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}
_SENTINEL_FORM = (
    "Write redis+sentinel://:PASSWORD@HOST:PORT,HOST:PORT/MASTER/DATABASE, with each Sentinel and the "
    "name of their master. Add ?sentinel_password=PASSWORD if they have one, and for TLS write "
    "rediss+sentinel://."
)
_NO_CLUSTER = (
    "Redis Cluster cannot be used, since Celery's queues need one server.\n"
    "Give a single Redis. For failover put Sentinels before it, and write redis+sentinel://."
)


@dataclass(frozen=True, repr=False)
class Sentinels:
    """`login` is the URL's own, for the master, and `tls` is for both it and the Sentinels."""

    hosts: list[tuple[str, int]]
    master: str
    database: int
    login: str
    own_login: dict[str, str]
    tls: dict[str, Any] = field(default_factory=dict)

    @property
    def options(self) -> dict[str, Any]:
        """Of the connections to the Sentinels."""
        return {**_BRIEFLY, **self.own_login, **self.tls, "ssl": bool(self.tls)}

    @property
    def celery_urls(self) -> list[str]:
        hosts = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.hosts)
        return [f"sentinel://{self.login and self.login + '@'}{host}/{self.database}" for host in hosts]

    def client(self) -> Redis:
        """Each new connection asks which server is the master."""
        username, _, password = (unquote(part) or None for part in self.login.partition(":"))
        options = {**TIMEOUTS, **self.tls, "username": username, "password": password, "db": self.database}
        found: Any = Sentinel(self.hosts, sentinel_kwargs=self.options, **options)
        master: Redis = found.master_for(self.master, ssl=bool(self.tls))
        return master


def sentinels_in(redis_url: str) -> Sentinels | None:
    """None for the URL of one server, and InputError for one that cannot be used.

    The libraries' own errors would show the part of a password that they took for something else.
    """
    scheme = redis_url.partition("://")[0].lower()
    if "cluster" in scheme:
        raise InputError(_NO_CLUSTER)
    with suppress(ValueError):
        if "sentinel" in scheme:
            return _sentinels(redis_url)
        url = urlsplit(redis_url)
        is_cut_in_the_password = "@" in url.path + url.query + url.fragment
        is_one_url = ";" not in redis_url and not is_cut_in_the_password  # Celery splits at a semicolon
        # Celery takes a value that it does not know for "none".
        checks = (value for name, value in parse_qsl(url.query) if name == "ssl_cert_reqs")
        is_understood = {"required", "optional", "none"}.issuperset(checks)
        if url.scheme in ("redis", "rediss") and url.port != 0 and is_one_url and is_understood:
            return None
    if "sentinel" in scheme:
        raise InputError(f"The URL of Redis's Sentinels cannot be used.\n{_SENTINEL_FORM}")
    raise InputError(
        "The URL of Redis cannot be used.\n"
        "Write it as redis://HOST:PORT or redis://:PASSWORD@HOST:PORT, with signs escaped, as / is by %2F. "
        "For TLS write rediss://, and leave ssl_cert_reqs out. Several hosts can only be Sentinels, with "
        "redis+sentinel://, and not a Cluster."
    )


def _sentinels(redis_url: str) -> Sentinels:
    """Raises ValueError. The hosts are split off first, since `urlsplit` takes only one."""
    scheme, _, rest = redis_url.partition("://")
    place, _, rest = rest.partition("/")
    login, _, hosts = place.rpartition("@")
    path, _, query = rest.partition("?")
    master, _, database = path.rstrip("/").partition("/")
    options = {
        name: unquote(value) for name, _, value in (one.partition("=") for one in query.split("&")) if name
    }
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    has_tls = scheme.lower().startswith("rediss")
    if (
        scheme.lower() not in _SENTINEL_SCHEMES
        or not (master and _SENTINEL_OPTIONS.issuperset(options) and all(one.hostname for one in addresses))
        or "@" in path
        or any(sign in place for sign in ";?#")
        or (tls and not has_tls)
    ):
        raise ValueError
    return Sentinels(
        [(one.hostname or "", one.port or _SENTINEL_PORT) for one in addresses],
        unquote(master),
        int(database or 0),
        login,
        {name.removeprefix("sentinel_"): value for name, value in options.items() if name not in tls},
        VERIFIED | tls if has_tls else {},
    )


def redis_client(redis_url: str) -> Redis:
    sentinels = sentinels_in(redis_url)
    return sentinels.client() if sentinels else Redis.from_url(redis_url, **TIMEOUTS)


def check_redis(redis_url: str) -> bool:
    """Raises InputError if the address can never work. False if nothing answers there yet."""
    if sentinels := sentinels_in(redis_url):
        return _check_sentinels(sentinels)
    pool = ConnectionPool.from_url(redis_url, **_BRIEFLY)
    pool.connection_kwargs["db"] = 0  # the only one that a Cluster or a Sentinel lets a client choose
    try:
        with Redis.from_pool(pool) as server:
            mode = _mode_of(server)
    except RedisError:
        return False
    if mode == "sentinel":
        raise InputError(f"The address of Redis is a Sentinel's.\n{_SENTINEL_FORM}")
    return True


def _check_sentinels(sentinels: Sentinels) -> bool:
    """One that is away or set up otherwise does no harm while another knows the master."""
    causes = []
    for host, port in sentinels.hosts:
        try:
            with Redis(host, port, **sentinels.options) as server:
                if _mode_of(server) != "sentinel":
                    causes.append(f"{host}:{port} is a Redis server, and no Sentinel.")
                elif server.execute_command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", sentinels.master):
                    return True
                else:
                    causes.append(f"The Sentinel at {host}:{port} has no master of the name in the URL.")
        except AuthenticationError:
            causes.append(
                f"The Sentinel at {host}:{port} takes another password than the URL's sentinel_password."
            )
        except RedisError:
            continue
    if len(causes) == len(sentinels.hosts):
        raise InputError(f"{causes[0]}\n{_SENTINEL_FORM}")
    return False


def _mode_of(server: Redis) -> str:
    about: Any = server.info("server")
    mode: str = about.get("redis_mode") or about.get("server_mode", "")  # the second is Valkey's
    if mode == "cluster":
        raise InputError(_NO_CLUSTER)
    return mode
