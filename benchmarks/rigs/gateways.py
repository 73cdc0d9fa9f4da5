"""Writing as `Client` does, but over HTTP."""

from collections.abc import Iterable
from itertools import cycle

import requests
import tenacity
from google.protobuf.json_format import MessageToDict

from benchmarks.inputs.traffic import Write


class Gateways:
    """They take turns, as behind a load balancer. `ca` is the file of a certificate to trust."""

    def __init__(self, origins: Iterable[str], dataset: str, token: str, *, ca: str = "") -> None:
        self._urls = cycle([f"{origin}/v1/datasets/{dataset}" for origin in origins])
        self._session = requests.Session()
        self._session.trust_env, self._session.verify = False, ca or True
        self._session.headers["Authorization"] = f"Bearer {token}"

    def submit(self, writes: Iterable[Write]) -> None:
        self._post("submissions", list(writes)).raise_for_status()

    def delete(self, writes: Iterable[Write]) -> None:
        self._post("deletions", list(writes)).raise_for_status()

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(requests.RequestException)
        | tenacity.retry_if_result(lambda answer: answer.status_code == 503),
        wait=tenacity.wait_fixed(0.2),
        stop=tenacity.stop_after_delay(60),
    )
    def _post(self, kind: str, writes: list[Write]) -> requests.Response:
        items = [
            MessageToDict(one, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
            for one in writes
        ]
        return self._session.post(f"{next(self._urls)}/{kind}", json={kind: items}, timeout=30)
