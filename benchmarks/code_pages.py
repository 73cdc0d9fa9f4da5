"""How often a file in a code page is read right, asked about, or misread.

python -m benchmarks.code_pages [SEED]
"""

import csv
import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from natvocab.errors import InputError
from natvocab.formats import decoded, using_encoding

# The words of the other languages come from curation/translations.csv.
_WORDS = {
    "el": "σκύλος γάτα δέντρο αυτοκίνητο σπίτι άνδρας γυναίκα ποδήλατο καρέκλα τραπέζι παράθυρο Ήλιος Άλογο",
    "he": "כלב חתול עץ מכונית בית איש אישה אופניים כיסא שולחן חלון שמש ציפור",
    "th": "สุนัข แมว ต้นไม้ รถยนต์ บ้าน ผู้ชาย ผู้หญิง จักรยาน เก้าอี้ โต๊ะ หน้าต่าง",
    "lt": "šuo katė medis mašina namas vyras moteris dviratis kėdė ąžuolas žirgas paukštis gėlė",
    "tw": "狗 貓 樹 汽車 房子 男人 女人 腳踏車 椅子 桌子 窗戶 太陽 馬 鳥 電腦 雨傘 紅綠燈 蘋果 書 飛機",
}
ENCODINGS = [
    ("cp1252", "de"), ("cp1252", "fr"), ("cp1252", "es"), ("cp1252", "pt"), ("cp1252", "sv"),
    ("mac_roman", "fr"), ("cp850", "de"), ("cp1250", "pl"), ("cp1250", "cs"), ("iso8859_2", "pl"),
    ("cp1251", "ru"), ("cp1251", "uk"), ("koi8_r", "ru"), ("cp866", "ru"), ("cp1253", "el"),
    ("iso8859_7", "el"), ("cp1254", "tr"), ("cp1255", "he"), ("cp1256", "ar"), ("cp1257", "lt"),
    ("cp874", "th"), ("cp932", "ja"), ("euc_jp", "ja"), ("gbk", "zh"), ("big5", "tw"), ("cp949", "ko"),
    *product(("utf-8", "utf-8-sig", "utf-16"), ("fr", "zh")),
]  # fmt: skip
SIZES = (1, 2, 5, 30, 300, 5_000)
_SHARES = (1.0, 0.1)  # of the names, that are not English
_ENGLISH = ("dog", "tree", "red car", "window", "man", "traffic light")


def files(seed: int, sizes: tuple[int, ...] = SIZES) -> Iterator[tuple[str, str]]:
    """Each encoding, with the text of a file that has letters outside ASCII."""
    rng = random.Random(seed)
    with (Path(__file__).parents[1] / "curation/translations.csv").open(encoding="utf-8") as file:
        translations = list(csv.DictReader(file))
    for encoding, language in ENCODINGS:
        given = _WORDS[language].split() if language in _WORDS else [row[language] for row in translations]
        words = [word for cell in given for word in cell.split("|") if word and _fits(word, encoding)]
        telling = [word for word in words if not word.isascii()]
        for size, share in product(sizes, _SHARES):
            names = [rng.choice(words if rng.random() < share else _ENGLISH) for _ in range(size)]
            names[rng.randrange(size)] = rng.choice(telling)
            rows = [(f"{at // 5}.jpg", name, round(rng.random(), 3)) for at, name in enumerate(names)]
            yield encoding, "\r\n".join(names)
            yield encoding, "\r\n".join(["image,text", *(f"{image},{name}" for image, name, _ in rows)])
            yield encoding, "\r\n".join(["image;text;x;y", *(f"{a};{b};{x};{x}" for a, b, x in rows)])
            yield encoding, json.dumps([{"image": a, "text": b} for a, b, _ in rows], ensure_ascii=False)
            yield encoding, "\n".join(f"<object><name>{name}</name></object>" for name in names)


def outcome(text: str, encoding: str) -> str:
    data = text.encode(encoding)
    with using_encoding(encoding):
        if decoded(data, "file") != text:
            return "misread when named"
    with suppress(InputError):
        return "right" if decoded(data, "file") == text else "misread"
    return "asked"


def _fits(word: str, encoding: str) -> bool:
    return word.encode(encoding, "replace").decode(encoding) == word


if __name__ == "__main__":
    counts: dict[str, Counter[str]] = {}
    for name, content in files(int(sys.argv[1]) if sys.argv[1:] else 0):
        counts.setdefault(name, Counter())[outcome(content, name)] += 1
    counts["all but Unicode"] = sum((one for name, one in counts.items() if "utf" not in name), Counter())
    for name, count in counts.items():
        print(f"{name:16}", ", ".join(f"{number} {what}" for what, number in sorted(count.items())))
