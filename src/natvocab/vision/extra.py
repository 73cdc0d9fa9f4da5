"""Whether the `vision` extra is installed."""

from importlib.util import find_spec

from natvocab.errors import NatvocabError

_PACKAGES = ("torch", "transformers", "safetensors", "boto3")


def missing_packages() -> list[str]:
    return [name for name in _PACKAGES if find_spec(name) is None]


def require_extra() -> None:
    if missing := missing_packages():
        raise NatvocabError(
            f"Working with images needs the vision extra, and {missing[0]} is not installed.\n"
            "In natvocab's folder, run: pip install '.[vision]'"
        )
