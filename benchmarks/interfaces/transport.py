"""What an interface costs with no natvocab behind it: a process, a gRPC or HTTP echo, a queue, a commit.

Run as a module, this is the echo server and the Celery worker.
"""

import json
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import grpc
import polars as pl
import requests
from redis import Redis

from benchmarks.rigs.servers import free_ports
from natvocab.rpc.defaults import LOOPBACK
from natvocab.rpc.serving.queue import QUEUE, STEPS, celery_app, consume, send_chain, task_name

_UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


class Transport:
    def __init__(self, port: int, redis: str, scratch: Path) -> None:
        self._echo, self._url = _echo_at(port), f"http://{LOOPBACK}:{port + 1}"
        self._session, self._scratch = requests.Session(), scratch
        self._app, self._redis = celery_app(redis), Redis.from_url(redis)

    @staticmethod
    def process(*modules: str) -> None:
        subprocess.run([sys.executable, "-c", f"import {', '.join(modules)}"], check=True)

    def grpc(self, sent: int, received: int) -> None:
        self._echo(received.to_bytes(8) + bytes(sent), wait_for_ready=True)

    def grpc_table(self, sent: int, table: pl.DataFrame) -> None:
        """The answer is a table, in the Arrow format that every language reads."""
        data = table.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        self.grpc(sent, len(data))
        pl.read_ipc_stream(data)

    def http(self, sent: bytes, received: bytes) -> None:
        """Each side parses the JSON that it gets, and writes what it gives."""
        self._session.post(self._url, data=b"[%s,%s]" % (sent or b"0", received or b"0")).json()

    def chain(self) -> None:
        """A Celery task for each step of the pipeline, each making one empty gRPC call."""
        send_chain(self._app, "", "")
        self._redis.blpop(["done"])

    def select(self) -> None:
        """The rows of the last commit."""
        with closing(sqlite3.connect(self._scratch / "bare.db")) as database:
            database.execute("SELECT * FROM marks").fetchall()

    def commit(self, table: pl.DataFrame) -> None:
        """A row a mark, on disk."""
        with closing(sqlite3.connect(self._scratch / "bare.db")) as database:
            database.execute("PRAGMA journal_mode = WAL")
            with database:
                database.execute("DROP TABLE IF EXISTS marks")
                database.execute(f"CREATE TABLE marks ({', '.join(table.columns)})")
                database.executemany(
                    f"INSERT INTO marks VALUES ({','.join('?' * table.width)})", table.rows()
                )


@contextmanager
def bare_transport(scratch: Path) -> Iterator[Transport]:
    port = free_ports(3)
    redis = f"redis://{LOOPBACK}:{port + 2}"
    with ExitStack() as running:
        for command in (
            ["redis-server", "--bind", LOOPBACK, "--port", str(port + 2), "--save", ""],
            [sys.executable, "-m", __name__, str(port), redis],
        ):
            process = running.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            running.callback(process.kill)
        transport = Transport(port, redis, scratch)
        transport.grpc(0, 0)  # waits for the server
        transport.chain()
        yield transport


def _echo_at(port: int) -> grpc.UnaryUnaryMultiCallable:
    return grpc.insecure_channel(f"{LOOPBACK}:{port}", _UNLIMITED).unary_unary("/bare/Echo")


class _HttpEcho(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        answer = json.dumps(json.loads(self.rfile.read(int(self.headers["Content-Length"])))[1]).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


def _serve(port: int, redis: str) -> None:
    server = grpc.server(ThreadPoolExecutor(4), options=_UNLIMITED)
    handler = grpc.unary_unary_rpc_method_handler(lambda request, _: bytes(int.from_bytes(request[:8])))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("bare", {"Echo": handler})])
    server.add_insecure_port(f"{LOOPBACK}:{port}")
    server.start()
    threading.Thread(target=ThreadingHTTPServer((LOOPBACK, port + 1), _HttpEcho).serve_forever).start()

    app, echo, results = celery_app(redis), _echo_at(port), Redis.from_url(redis)
    for step in STEPS:

        @app.task(name=task_name(step), shared=False)
        def run(dataset: str, batch: str, is_last: bool = step == STEPS[-1]) -> None:
            echo(bytes(8))
            if is_last:
                results.rpush("done", "")

    consume(app, QUEUE, threads=8, on_connection=lambda connected: None)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2])
