"""Finding the pictures that lie beside labels."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from natvocab.formats.files.trees import Archive, Tree, name_of, parent, stem_of
from natvocab.formats.picture_headers import displayed_size
from natvocab.formats.platforms.work import Work
from natvocab.submissions.addresses import file_name, is_url

PICTURES = (
    ".avif", ".bmp", ".dng", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff",
    ".webp",
)  # fmt: skip

_USUAL_FOLDERS = ("images", "JPEGImages", "Images", "imgs", "img", "Data", "data")
_LABELS_FOLDER = re.compile(r"(?i)labels?|ann|annos?|annot(ation)?s?|xmls?|jsons?")


class _Listing:
    def __init__(self, tree: Tree, folder: str) -> None:
        names = [one for one in tree.names_in(folder) if one.lower().endswith((*PICTURES, ".gif"))]
        self.by_name = {one: f"{folder}{os.sep}{one}" for one in names}
        # A PNG beside a photo of the same name is its mask.
        ordered = sorted(names, key=lambda one: not one.lower().endswith(".png"))
        self.by_stem = {stem_of(one): self.by_name[one] for one in ordered}


class Pictures:
    """Each folder is listed once, however many label files ask. `root` is the folder that was given."""

    def __init__(self, tree: Tree, root: str) -> None:
        self._tree, self._root = tree, root
        self._listings: dict[str, _Listing] = {}
        self._near: dict[tuple[str, tuple[str, ...], str], list[_Listing]] = {}

    def of_label_file(self, path: str, work: Work) -> str | None:
        """Trainers go by the label file's own name. The name inside it is often from before a renaming."""
        stem, folder = stem_of(path), parent(path)
        stated = self._named(folder, (), work.uri) if work.uri else None
        if stated and stem_of(stated) == stem:
            return stated
        for listing in self._listings_near(folder, (), ""):
            if found := listing.by_stem.get(stem) or listing.by_name.get(stem):
                return found
        return stated

    def of_document(self, path: str, works: Sequence[Work], *, by_url: bool) -> list[str | None]:
        """With `by_url`, a picture may be a copy of what a URL leads to, if no other URL has its name."""
        stem, folder = stem_of(path), parent(path)
        splits = (stem.partition("_")[2], stem.rpartition("_")[2])  # as in instances_train2017.json
        names = [work.image if by_url else work.uri or "" for work in works]
        if by_url and not isinstance(self._tree, Archive) and not self._listings_near(folder, splits, ""):
            there = {*self._tree.names_in(folder), *self._tree.names_in(f"{folder}/images")}
            for work in works:  # which spares a search for each
                if work.uri and work.uri.isascii() and "/" not in work.uri and work.uri not in there:
                    work.uri = None
        is_near = bool(self._listings_near(folder, splits, ""))
        paths = (one for one in set(names) if (is_near or "/" in one or "\\" in one) and not is_url(one))
        found = {name: self._named(folder, splits, name) for name in paths}
        if by_url and is_near:
            bare = {name: file_name(name) for name in set(names) if is_url(name)}
            counts = Counter(bare.values())
            found |= {url: self._named(folder, splits, one) for url, one in bare.items() if counts[one] == 1}
        return list(map(found.get, names))

    def give(self, work: Work, picture: str) -> None:
        """A picture in a zip has no address, and this is the only time that its size can be read."""
        if not isinstance(self._tree, Archive):
            work.picture = picture
        elif not (work.width and work.height):
            work.width, work.height = displayed_size(self._tree.picture_header(picture))

    def _named(self, folder: str, splits: tuple[str, ...], name: str) -> str | None:
        inner, _, bare = name.replace("\\", "/").rpartition("/")
        # A path is often one of the machine on which the labels were made.
        is_foreign = inner.startswith(("/", "..")) or ":" in inner
        for within in (inner, "") if is_foreign else (inner,):
            for listing in self._listings_near(folder, splits, within):
                if found := listing.by_name.get(bare):
                    return found
        return None

    def _listings_near(self, folder: str, splits: tuple[str, ...], inner: str) -> list[_Listing]:
        if (near := self._near.get(key := (folder, splits, inner))) is None:
            places = (os.path.join(one, inner) for one in self._folders(folder, splits))  # noqa: PTH118
            listings = map(self._listing, dict.fromkeys(map(os.path.normpath, places)))
            near = self._near[key] = [one for one in listings if one.by_name]
        return near

    def _listing(self, folder: str) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _Listing(self._tree, folder)
        return self._listings[folder]

    def _folders(self, folder: str, splits: Sequence[str]) -> Iterator[str]:
        """Where pictures may be, the likeliest first."""
        above = parent(folder)
        yield folder
        if is_of_labels := _LABELS_FOLDER.fullmatch(name_of(folder)):
            for split in filter(None, splits):
                yield from (f"{above}/{split}", f"{above}/images/{split}")
        parts = folder.rsplit(os.sep, 4)
        for at in reversed(range(1, len(parts) - 1)):  # labels/train has its pictures in images/train
            if _LABELS_FOLDER.fullmatch(parts[at]):
                yield from ("/".join([*parts[:at], one, *parts[at + 1 :]]) for one in _USUAL_FOLDERS)
        for start in (folder, above, self._root):
            yield from (f"{start}/{one}" for one in _USUAL_FOLDERS)
        yield from [above] * bool(is_of_labels)
        yield self._root
