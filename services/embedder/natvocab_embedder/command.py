"""`natvocab serve embedder`."""

from pathlib import Path
from typing import Any

import click

from natvocab.cli.options.kinds import PATH, setting
from natvocab.cli.options.services import listening, redis_option, server_options, vocab_option
from natvocab.cli.options.vision import embedder_options, precision_option, text_model_option
from natvocab.vision import require_extra


@click.command()
@embedder_options
@precision_option
@setting("--zero-shot-model", type=PATH, metavar="FILE",
         help="What Classify uses, instead of learning from each dataset.")  # fmt: skip
@text_model_option
@setting("--follow/--no-follow", variable="follow", default=True,
         help="Take rounds of suggestions from the queue, or only answer calls.")  # fmt: skip
@setting("--gateway", variable="gateway-address", metavar="HOST:PORT|URL",
         help="The gateway, which fetches the images of connected platforms.")  # fmt: skip
@vocab_option
@redis_option
@server_options("embedder")
def embedder(
    *, redis: str, follow: bool, precision: float, zero_shot_model: Path | None,
    text_model: str | None, gateway: str | None, **options: Any,
) -> None:  # fmt: skip
    """Look at images for features, refinements and classes.

    Images are read only from --images. Needs the vision extra.

    \b
    Example:
      natvocab serve embedder --images /data/photos
    """
    require_extra()
    of_embedder = {
        name: options.pop(name) for name in ("images", "image_model", "patch_size", "cache", "device")
    }
    listen = listening("embedder", **options)
    from natvocab.rpc.serving.redis_address import check_redis
    from natvocab_embedder.models import Models
    from natvocab_embedder.platforms import platforms_behind
    from natvocab_embedder.server import serve

    if follow:
        check_redis(redis)
    platforms = platforms_behind(gateway, listen.security.credentials) if gateway else None
    secured = listen.security.authenticates
    with Models(
        secured=secured,
        platforms=platforms,
        zero_shot_model=zero_shot_model,
        text_model=text_model,
        **of_embedder,
    ) as models:
        serve(listen, models, redis=redis if follow else None, precision=precision)
