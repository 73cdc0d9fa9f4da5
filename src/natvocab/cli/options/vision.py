"""Options of the commands that look at images."""

from natvocab.cli.options.kinds import PATH, setting, together
from natvocab.vision import IMAGE_MODELS, PRECISION, TEXT_MODEL

images_option = setting(
    "--images", multiple=True, metavar="SOURCE",
    help="A folder, https://HOST[/PATH], or s3://, gs:// or azure-blob://BUCKET[/PREFIX] that images may "
         "be read from. Repeatable.",
)  # fmt: skip

# images, image_model, cache, device and patch_size.
embedder_options = together(
    images_option,
    setting("--image-model", metavar="NAME|DIR",
            help=f"Pretrained weights. By default {IMAGE_MODELS['default']}, "
                 f"or {IMAGE_MODELS['paper']} for the paper's method."),
    setting("--cache", type=PATH, metavar="DIR",
            help="Where features are kept. By default ~/.cache/natvocab."),
    setting("--device", metavar="NAME", help="Such as cpu or cuda:1. By default a GPU if there is one."),
    setting("--patch-size", type=int, metavar="PIXELS",
            help="The side of the patch around a point. By default it suits the image and the thing."),
)  # fmt: skip

text_model_option = setting(
    "--text-model", metavar="NAME|DIR",
    help=f"For an image model that cannot read. By default {TEXT_MODEL}.",
)  # fmt: skip

precision_option = setting(
    "--precision", type=float, default=PRECISION, metavar="P",
    help="The share of accepted suggestions that should be right.",
)  # fmt: skip
