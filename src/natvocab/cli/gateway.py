"""What the commands that talk to the gateway share."""

from dataclasses import dataclass
from typing import Any

import click

from natvocab.cli.options import together
from natvocab.cli.serving import server_option, setting
from natvocab.cli.text import printable
from natvocab.errors import NatvocabError
from natvocab.rpc.defaults import DEFAULT_PORT, default_port

# The arguments of `Gateway.at`.
gateway_options = together(
    server_option,
    setting("--gateway", variable="gateway-address", metavar="HOST:PORT",
            help="The gateway, if it is not where `up` puts it beside the server."),
)  # fmt: skip

_SHOWN = 10


@dataclass(frozen=True)
class Gateway:
    url: str

    @classmethod
    def at(cls, server: str, gateway: str | None) -> "Gateway":
        host, _, port = server.rpartition(":")
        if not (gateway or port.isdecimal()):
            raise click.BadParameter("write HOST:PORT.", param_hint="--server")
        address = gateway or f"{host}:{int(port) + default_port('gateway') - DEFAULT_PORT}"
        return cls(f"http://{address.removeprefix('http://').rstrip('/')}")

    def call(self, method: str, path: str = "", **arguments: Any) -> Any:
        """A back-fill takes as long as the platform does, so only connecting has a time limit."""
        import requests

        try:
            with requests.Session() as session:
                session.trust_env = False  # no proxy may see a platform's token
                response = session.request(
                    method, f"{self.url}/v1/connections{path}", timeout=(5, None), **arguments
                )
            answer = response.json()
        except requests.RequestException:
            raise NatvocabError(
                f"The gateway at {self.url} does not answer.\n"
                "Check the address, or start it with `natvocab up`."
            ) from None
        if response.ok:
            return answer
        detail = answer["detail"]
        if not isinstance(detail, str):
            detail = "\n".join(f"The {one['loc'][-1]} cannot be used: {one['msg']}." for one in detail)
        raise NatvocabError(detail)

    def sync(self, name: str, *, check: bool = False) -> bool:
        """Print a reconciliation's report, and say whether both sides now agree."""
        from collections import Counter
        from urllib.parse import quote

        report = self.call("POST", f"/{quote(name, safe='')}/sync", params={"check": check})
        differences, problems = report["differences"], report["problems"]
        kinds = Counter(one["kind"] for one in differences)
        found = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ("new", "changed", "deleted"))
        total = f"{report['submissions']:,} submission{'s' * (report['submissions'] != 1)}"
        lines = [f"{name}: {total}, {found if differences else 'no difference'}"]
        if check:
            lines += [f"  {one['kind']:<8}{one['key']}  {one['image']}" for one in differences]
        lines += [f"  left out {reason}: {count:,}" for reason, count in sorted(report["left_out"].items())]
        lines += [f"  not stored: {problem}" for problem in problems[:_SHOWN]]
        lines += [f"  and {len(problems) - _SHOWN:,} more"] * (len(problems) > _SHOWN)
        for line in lines:
            click.echo(printable(line))
        return not problems and not (check and differences)
