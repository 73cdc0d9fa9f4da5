"""How a server is secured."""

from dataclasses import dataclass, field

from natvocab.errors import InputError
from natvocab.rpc.defaults import DEFAULT_RATE_LIMIT
from natvocab.rpc.security.credentials import TOKEN_SHAPE, Certificates, Credentials, Tls, is_loopback

_SHORTEST_TOKEN = 32
_FEWEST_KINDS_OF_CHARACTER = 8
_MAKE_ONE = "Make one with `openssl rand -hex 32`."


@dataclass(frozen=True, kw_only=True)
class Security:
    """With no service token everybody may do everything. Of several, all pass and the first is sent."""

    service_tokens: tuple[str, ...] = field(default=(), repr=False)
    admin_tokens: tuple[str, ...] = field(default=(), repr=False)
    tls: Tls = field(default_factory=Tls)
    mutual_tls: bool = False
    rate_limit: float = DEFAULT_RATE_LIMIT

    def __post_init__(self) -> None:
        for kind, tokens in (("SERVICE", self.service_tokens), ("ADMIN", self.admin_tokens)):
            if not all(map(_is_strong, tokens)):
                raise InputError(
                    f"NATVOCAB_{kind}_TOKEN is too weak: it takes at least {_SHORTEST_TOKEN} random ASCII "
                    f"characters, with no spaces.\n{_MAKE_ONE}"
                )
        if self.admin_tokens and not self.service_tokens:
            raise InputError(
                "NATVOCAB_ADMIN_TOKEN would protect nothing, since authentication is off.\n"
                f"Set NATVOCAB_SERVICE_TOKEN too. {_MAKE_ONE}"
            )
        if set(self.admin_tokens) & set(self.service_tokens):
            raise InputError(f"The admin token is also the service token, and must be another.\n{_MAKE_ONE}")
        if self.mutual_tls and not (self.tls.cert and self.tls.ca):
            raise InputError(
                "Mutual TLS takes a certificate, and the authority of the clients' certificates.\n"
                "Set NATVOCAB_TLS_CERT, NATVOCAB_TLS_KEY and NATVOCAB_TLS_CA."
            )
        Certificates(self.tls)

    @property
    def authenticates(self) -> bool:
        return bool(self.service_tokens)

    @property
    def credentials(self) -> Credentials:
        """For this process's calls to the others."""
        return Credentials(self.service_tokens[0] if self.service_tokens else "", self.tls)

    def check_host(self, host: str) -> None:
        if is_loopback(host):
            return
        if not self.authenticates:
            raise InputError(
                f"Cannot listen on {host} without authentication.\n"
                f"Give every process the same NATVOCAB_SERVICE_TOKEN. {_MAKE_ONE}"
            )
        if not (self.tls.cert or self.tls.plaintext):
            raise InputError(
                f"Cannot listen on {host} without TLS, since tokens would cross the network unencrypted.\n"
                "Set NATVOCAB_TLS_CERT and NATVOCAB_TLS_KEY, or NATVOCAB_PLAINTEXT=true if it is private."
            )


def split_tokens(tokens: str | None) -> tuple[str, ...]:
    """While a token is being replaced, its variable holds the new and the old, with a comma between."""
    return tuple(token.strip() for token in tokens.split(",")) if tokens else ()


def _is_strong(token: str) -> bool:
    is_varied = len(set(token)) >= _FEWEST_KINDS_OF_CHARACTER
    return len(token) >= _SHORTEST_TOKEN and is_varied and bool(TOKEN_SHAPE.fullmatch(token))
