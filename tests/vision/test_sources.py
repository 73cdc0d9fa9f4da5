import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from natvocab.errors import InputError
from natvocab.vision import sources
from natvocab.vision.sources import DatasetSources, ImageSources, Unreachable, UnusableImage, without_secrets


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "a b.jpg").write_bytes(b"inside")
    (tmp_path / "photos-private.jpg").write_bytes(b"outside")
    return tmp_path / "photos"


@pytest.fixture
def start_site():
    """Starts a server of {path: body, status or redirect}, and gives its URL and the paths asked for."""
    pytest.importorskip("urllib3")
    servers = []

    def start(pages):
        asked = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                page = pages.get(self.path, 404)
                self.send_response({bytes: 200, str: 302}.get(type(page), page))
                if isinstance(page, str):
                    self.send_header("Location", page)
                self.end_headers()
                self.wfile.write(page if isinstance(page, bytes) else b"")

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,)).start()
        return f"http://127.0.0.1:{servers[-1].server_port}", asked

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def s3(monkeypatch):
    moto = pytest.importorskip("moto.server")
    import boto3

    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    yield boto3.Session().client("s3")
    server.stop()


def test_a_file_is_read_by_path_or_by_url(folder):
    allowed = ImageSources([folder])

    assert allowed.read(str(folder / "a b.jpg")) == allowed.read((folder / "a b.jpg").as_uri()) == b"inside"


@pytest.mark.parametrize("name", ["../photos-private.jpg", "link.jpg"])
def test_nothing_leads_out_of_an_allowed_folder(folder, name):
    (folder / "link.jpg").symlink_to(folder.parent / "photos-private.jpg")

    with pytest.raises(UnusableImage, match="outside the allowed sources"):
        ImageSources([folder]).read(f"{folder}/{name}")


@pytest.mark.parametrize("name", ["gone.jpg", "pipe", ".", "nul\0.jpg", "x" * 300])
def test_what_is_not_a_file_is_unusable(folder, name):
    os.mkfifo(folder / "pipe")

    with pytest.raises(UnusableImage):
        ImageSources([folder]).read(f"{folder}/{name}")


def test_a_source_that_is_none_is_refused_without_its_password(folder):
    for source in (folder / "absent", "ftp://127.0.0.1/", "http://ann:hunter2@127.0.0.1/"):
        with pytest.raises(InputError, match="not a source of images") as refusal:
            ImageSources([source])
        assert "hunter2" not in str(refusal.value)


def test_a_signed_link_is_reported_without_its_signature():
    assert without_secrets("https://ann:pw@host/a.jpg?signature=abc") == "https://host/a.jpg"


def test_a_malformed_redirect_costs_only_its_own_image(start_site):
    site, _ = start_site({"/a": "http://["})

    with pytest.raises(UnusableImage, match="not a URL"):
        ImageSources([site]).read(f"{site}/a")


def test_a_redirect_is_followed_only_within_the_allowed_sources(start_site):
    other, asked_elsewhere = start_site({"/a": b"outside"})
    site, _ = start_site({"/a": b"inside", "/moved": "/a", "/away": f"{other}/a", "/loop": "/loop"})
    allowed = ImageSources([site])

    assert allowed.read(f"{site}/moved") == b"inside"
    for url, cause in ((f"{site}/away", "outside"), (f"{other}/a", "outside"), (f"{site}/loop", "too many")):
        with pytest.raises(UnusableImage, match=cause):
            allowed.read(url)
    assert asked_elsewhere == []


@pytest.mark.parametrize("path", ["/photos-private/a", "/photos/../a", "/photos/%2e%2e/a", "/photos/..\\a"])
def test_an_allowed_path_does_not_allow_its_neighbours(start_site, path):
    site, asked = start_site({})

    with pytest.raises(UnusableImage, match="outside"):
        ImageSources([f"{site}/photos"]).read(site + path)
    assert asked == []


def test_a_failing_server_is_worth_another_try_and_a_missing_image_is_not(start_site):
    site, _ = start_site({"/busy": 503})

    for path, kind in (("/busy", Unreachable), ("/gone", UnusableImage)):
        with pytest.raises(UnusableImage) as refusal:
            ImageSources([site]).read(site + path)
        assert refusal.type is kind


def test_an_oversized_image_is_refused_even_if_its_server_gives_no_length(folder, start_site, monkeypatch):
    monkeypatch.setattr(sources, "MAX_IMAGE_BYTES", 5)
    site, _ = start_site({"/a": b"inside"})

    for uri in (f"{site}/a", str(folder / "a b.jpg")):
        with pytest.raises(UnusableImage, match="larger than"):
            ImageSources([site, folder]).read(uri)


def test_objects_are_read_from_the_allowed_prefix_of_a_bucket(s3):
    s3.create_bucket(Bucket="shop")
    for key in ("photos/a #1?.jpg", "private/a.jpg"):
        s3.put_object(Bucket="shop", Key=key, Body=key.encode())
    allowed = ImageSources(["s3://shop/photos"])

    assert allowed.read("s3://shop/photos/a #1?.jpg") == b"photos/a #1?.jpg"
    for uri, cause in (
        ("s3://shop/private/a.jpg", "outside"),
        ("s3://shop/photos#2/a.jpg", "outside"),
        ("s3://shop/photos/gone.jpg", "404"),
    ):
        with pytest.raises(UnusableImage, match=cause):
            allowed.read(uri)


@pytest.mark.parametrize("kind", ["folder", "site", "bucket"])
def test_a_secured_dataset_reads_its_own_part_and_its_grants_within_the_sources(kind, tmp_path, request):
    names = [
        "all/shops/one",
        "all/farms/one",
        "all/farms-2/one",
        "own/shops/one",
        "own/farms/one",
        "beyond/one",
    ]
    root = str(tmp_path)
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(b"pixels")
    if kind == "site":
        root, _ = request.getfixturevalue("start_site")({f"/{name}": b"pixels" for name in names})
    elif kind == "bucket":
        request.getfixturevalue("s3")
        root, client = "s3://granted", pytest.importorskip("boto3").client("s3")
        client.create_bucket(Bucket="granted")
        for name in names:
            client.put_object(Bucket="granted", Key=name, Body=b"pixels")
    every = DatasetSources([f"{root}/all", f"{root}/own/{{dataset}}"], secured=True)

    def readable(*granted):
        sources, read = every.of("shops", [f"{root}/{one}" for one in granted]), []
        for name in (*names, "own/shops/../farms/one", "own/shops/%2e%2e/farms/one"):
            with suppress(UnusableImage):
                sources.read(f"{root}/{name}")
                read.append(name)
        return read

    assert readable() == readable("beyond", "gone") == ["own/shops/one"]
    assert readable("all/farms") == ["all/farms/one", "own/shops/one"]
    assert [name for name in names if name not in readable("")] == ["beyond/one"]
