"""Pixels that only a platform or a bucket has, for the console and for the embedder."""

import base64
import io
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
import requests
from PIL import Image

from natvocab.formats import read_marks
from natvocab.rpc.security.credentials import Credentials
from natvocab.vision.sources import DatasetSources, ImageSources, Unreachable, UnusableImage
from natvocab_embedder.platforms import platforms_behind
from tests.gateway.harness import TOKEN, Gateway
from tests.gateway.secured import SERVICE_TOKEN, Secured
from tests.gateway.test_secured import as_holder_of
from tests.platforms.histories import annotation, task

Image.new("RGB", (8, 6), "red").save(_buffer := io.BytesIO(), "PNG")
PNG = _buffer.getvalue()
UPLOAD, LOCAL = "/data/upload/1/0a1b2c3d-caf%C3%A9.png", "/data/local-files/?d=shops/2024/a%20b.png"


@contextmanager
def storage(files):
    """A bucket's server, with the headers of each request in `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(str(self.headers))
            found = files.get(unquote(self.path.partition("?")[0]), 404)
            self.send_response(found if isinstance(found, int) else 200)
            content = b"" if isinstance(found, int) else found
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Last-Modified", "Mon, 04 Jan 2027 10:00:00 GMT")
            self.send_header("ETag", '"1"')
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def on(image, number=1):
    return task(number, annotation(number, "dog")) | {"data": {"image": image}}


def shown(gateway, image):
    """The console's answer to a reader."""
    link = gateway.run("links", "add", "rita", "--role", "reader").split()[-1]
    with requests.Session() as browser:
        browser.post(
            f"{gateway.url}/console/api/session", json={"token": link.rpartition("=")[2].rpartition("#")[2]}
        ).raise_for_status()
        answer = browser.get(
            f"{gateway.url}/console/api/picture", params={"image": image}, allow_redirects=False
        )
    assert TOKEN not in str(answer.headers) and answer.status_code in (200, 204)
    return Image.open(io.BytesIO(answer.content)).size if answer.content else None


def embedders_sources(gateway):
    return DatasetSources([], platforms=platforms_behind(gateway.address, Credentials())).of("default")


def uri_of(client):
    return next(client.submissions()).marks[0].image_uri


@pytest.mark.parametrize(
    "image", [UPLOAD, LOCAL, "/storage-data/uploaded/?filepath=upload/1/a.png", "URL" + UPLOAD]
)
def test_label_studios_own_files_are_fetched_with_its_token(gateway, label_studio, client, image):
    label_studio.files[image.removeprefix("URL")] = PNG
    label_studio.tasks = [on(image := image.replace("URL", label_studio.url))]
    gateway.run("connect", "label-studio", label_studio.url, "--project", 1)

    assert shown(gateway, image) == (8, 6)
    assert embedders_sources(gateway).read(uri_of(client)) == PNG


@pytest.mark.parametrize("image", ["gs://photos/a.png", "azure-blob://photos/a.png", "s3://photos/a.png"])
def test_its_cloud_storage_is_reached_by_a_signed_link_without_the_token(gateway, label_studio, image):
    label_studio.tasks = [on(image)]
    gateway.run("connect", "label-studio", label_studio.url, "--project", 1)
    route = "/projects/1/resolve/?fileuri=" + base64.urlsafe_b64encode(image.encode()).decode().replace(
        "=", "%3D"
    )

    with storage({"/a.png": PNG}) as bucket:
        label_studio.files[route] = f"{bucket.url}/a.png?signature=private"
        assert shown(gateway, image) == (8, 6)
        assert embedders_sources(gateway).read(image) == PNG

        label_studio.files[route] = f"{bucket.url}/gone.png?signature=private"
        with pytest.raises(UnusableImage, match="answered 404") as failure:
            embedders_sources(gateway).read(image)

    assert len(bucket.asked) == 3 and "private" not in str(failure.value)
    assert not any(word in headers for headers in bucket.asked for word in (TOKEN, "Authorization", "Cookie"))


def test_a_mark_cannot_borrow_the_token_for_an_image_outside_the_project(gateway, label_studio, client):
    other = "/data/upload/2/private.png"
    label_studio.tasks, label_studio.files[other] = [on(UPLOAD)], PNG
    gateway.run("connect", "label-studio", label_studio.url, "--project", 1)
    mark = {"text": "dog", "image_uri": f"label-studio://{other}"}
    key = gateway.connections()[0]["name"] + "/1.5"
    client.submit([{"key": key, "image": other, "annotator": "eve", "marks": [mark]}])

    assert shown(gateway, other) is None
    with pytest.raises(UnusableImage, match="Connect its project"):
        embedders_sources(gateway).read(mark["image_uri"])
    assert not any("private" in line for line in label_studio.requests)


def test_an_image_on_another_host_is_not_asked_for(gateway, label_studio):
    with storage({UPLOAD: PNG}) as elsewhere:
        label_studio.tasks = [on(elsewhere.url + UPLOAD)]
        gateway.run("connect", "label-studio", label_studio.url, "--project", 1)

        assert (shown(gateway, elsewhere.url + UPLOAD), elsewhere.asked) == (None, [])


@pytest.mark.parametrize(
    ("image", "file", "allowed"),
    [
        (UPLOAD, "media/upload/1/0a1b2c3d-café.png", ["", "media", "media/upload", "media/upload/1"]),
        (UPLOAD, "images/0a1b2c3d-café.png", ["", "images"]),
        (LOCAL, "shops/2024/a b.png", ["", "shops", "shops/2024"]),
    ],
)
def test_an_exports_files_are_found_in_label_studios_folders(save, tmp_path, image, file, allowed):
    (uri,) = read_marks([save([on(image)])]).marks["image_uri"]
    save(PNG, f"server/{file}")

    assert [ImageSources([tmp_path / "server" / folder]).read(uri) for folder in allowed] == [PNG] * len(
        allowed
    )


@pytest.mark.parametrize("path", ["../secret.png", "%2e%2e/secret.png", "link.png"])
def test_a_local_file_does_not_lead_out_of_its_folder(save, tmp_path, path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/link.png").symlink_to(save(PNG, "secret.png"))

    with pytest.raises(UnusableImage):
        ImageSources([tmp_path / "root"]).read(f"label-studio:///data/local-files/?d={path}")


@pytest.fixture
def bucket(monkeypatch):
    """Both clouds' clients are given this server and a key, so neither looks anywhere else for one."""
    with storage(
        {
            "/photos/2024/a #1%.png": PNG,
            "/photos/2024/closed.png": 403,
            "/photos/2024/busy.png": 503,
            "/photos/b.png": PNG,
        }
    ) as server:
        account = dict.fromkeys(("private_key", "private_key_id", "client_email"), "")
        settings = {
            "GOOGLE_SERVICE_ACCOUNT_KEY": json.dumps(
                account | {"gcs_base_url": server.url, "disable_oauth": True}
            ),
            "GOOGLE_ALLOW_HTTP": "true",
            "AZURE_STORAGE_ACCOUNT_NAME": "account",
            "AZURE_STORAGE_ACCOUNT_KEY": "a2V5",
            "AZURE_STORAGE_ENDPOINT": server.url,
            "AZURE_ALLOW_HTTP": "true",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.parametrize("scheme", ["gs", "azure-blob"])
def test_a_bucket_is_read_within_its_prefix(bucket, scheme):
    sources = ImageSources([f"{scheme}://photos/2024"])

    assert sources.read(f"{scheme}://photos/2024/a #1%.png") == PNG
    for key, cause in {
        "2024/gone.png": "404",
        "2024/closed.png": "403",
        "b.png": "outside",
        "2024/../b.png": "outside",
    }.items():
        with pytest.raises(UnusableImage, match=cause):
            sources.read(f"{scheme}://photos/{key}")
    assert len(bucket.asked) == 3
    with pytest.raises(Unreachable):
        sources.read(f"{scheme}://photos/2024/busy.png")


@pytest.mark.parametrize("scheme", ["gs", "azure-blob"])
def test_the_console_shows_the_buckets_that_the_gateway_is_given(rig, client, bucket, scheme):
    for name in ("2024/a #1%.png", "b.png"):
        client.submit(
            [
                {
                    "image": name,
                    "annotator": "ann",
                    "marks": [{"text": "dog", "image_uri": f"{scheme}://photos/{name}"}],
                }
            ]
        )

    with Gateway(rig.server, images=[f"{scheme}://photos/2024"]) as gateway:
        gateway.run("images", "add", f"{scheme}://photos")
        assert [shown(gateway, name) for name in ("2024/a #1%.png", "b.png")] == [(8, 6), None]


def test_the_console_shows_the_folders_that_the_gateway_is_given(rig, client, tmp_path):
    names = ("shared/a.png", "own/default/a.png", "own/other/a.png", "a.png")
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(PNG)
        marks = [{"text": "dog", "image_uri": str(tmp_path / name)}]
        client.submit([{"image": name, "annotator": "ann", "marks": marks}])
    folders = [str(tmp_path / folder) for folder in ("shared", "own/{dataset}", "only-the-embedders")]

    with Gateway(rig.server, images=folders) as gateway:
        assert [shown(gateway, name) for name in names] == [(8, 6), (8, 6), None, None]


def test_a_secured_gateway_fetches_for_the_embedder_and_only_for_that_dataset(label_studio, tmp_path):
    label_studio.tasks, label_studio.files[UPLOAD] = [on(UPLOAD)], PNG
    with Secured(tmp_path) as secured, secured.gateway(platform_hosts=["127.0.0.1/32"]) as gateway:
        as_holder_of(gateway, secured, secured.token("admin")).run(
            "connect", "label-studio", label_studio.url, "--project", 1
        )
        fetch = platforms_behind(gateway.address, Credentials(SERVICE_TOKEN, secured.tls))

        assert [fetch(dataset, uri_of(secured.client)) for dataset in ("ours", "theirs")] == [PNG, None]
