"""Images that only a connection's token can fetch: Label Studio's uploads, local files and cloud storage."""

from natvocab.errors import NatvocabError
from natvocab.rpc.errors import Unavailable
from natvocab.submissions.addresses import LABEL_STUDIO_SCHEME, composed
from natvocab.vision.sources import Unreachable, UnusableImage
from natvocab_gateway.connectors.label_studio import LabelStudio
from natvocab_gateway.state import State


def platform_picture(gateway: State, dataset: str, uri: str) -> bytes | None:
    """None unless the image is in a connected project.

    Anyone who may submit marks can name any URI, and a token often reaches other projects too. So the
    platform itself has to confirm that an annotation of the connection's project is on that image.
    """
    client, image = gateway.client.of(dataset), composed(uri.removeprefix(LABEL_STUDIO_SCHEME))
    try:
        for connection in map(gateway.registry.open, gateway.registry.listed(dataset)):
            if connection.platform != "label-studio":
                continue
            platform = LabelStudio(connection, gateway.hosts)
            if (path := platform.path_of_picture(uri)) is None:
                continue
            if work := next(client.submissions(image=image, key_prefix=f"{connection.name}/"), None):
                with gateway.picture_calls.taken(dataset):
                    if platform.has_work_on(uri, work.key.rpartition("/")[2].partition(".")[0]):
                        return platform.download(path)
    except NatvocabError as error:
        raise (Unreachable if isinstance(error, Unavailable) else UnusableImage)(str(error)) from None
    return None
