"""The words that a misspelt one may stand for, by how common they are and how easy the slip is."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.kernels import Bytes, Ints, Longs, kernel, starts_of
from natvocab.normalize.edits import (
    CHEAPEST_EDIT,
    CHEAPEST_NEW_LETTER,
    KEYBOARD,
    LONGEST_WORD,
    VOWELS,
    edit_cost,
    edit_table,
)
from natvocab.ontology.lexicon import Lexicon, Role

_MARGIN = 35  # how much less likely than the best a suggestion may be
_MOST_SUGGESTIONS = 4
_MOST_LETTERS_ADDED = 3
_KEY_PAIRS = {a + b for row in KEYBOARD for keys in (row, row[::-1]) for a, b in pairwise(keys)}


class Suggestion(NamedTuple):
    word: str
    edits: int
    total: int  # the edits and the word's own cost


def cost_as_new_word(word: str) -> int:
    """The cost of a word that no list has, such as a brand. A correction must cost less to be believed."""
    return min(50 + 23 * len(word), 270)


def is_keyboard_mash(word: str) -> bool:
    """For a word that no list has and nothing corrects: asdf, zzzz, bcdfg."""
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return False
    runs = sum(a == b or a + b in _KEY_PAIRS for a, b in pairwise(word))
    one_row = any(set(word) <= set(row) for row in KEYBOARD[1:])
    return runs >= 0.7 * (len(word) - 1) or (len(word) > 4 and (one_row or set(word).isdisjoint(VOWELS)))


class Speller:
    """Words are kept by length and then by cost, so a search stops once the rest are too rare to matter."""

    def __init__(self, lexicon: Lexicon) -> None:
        targets = (
            lexicon.table.lazy()
            .filter(
                pl.col("word").str.contains(f"^[a-z]{{2,{LONGEST_WORD}}}$"),
                pl.col("roles") & (Role.ENGLISH | Role.CUSTOM) != 0,
            )
            .select("word", "cost", length=pl.col("word").str.len_bytes())
            .sort("length", "cost", maintain_order=True)
            .collect()
        )
        self._words = targets["word"]
        self._letters = np.frombuffer(bytearray(targets["word"].str.join("").item(), "ascii"), np.uint8)
        self._starts = starts_of(targets["length"].to_numpy())
        self._by_length = starts_of(np.bincount(targets["length"].to_numpy(), minlength=LONGEST_WORD + 1))
        self._costs = targets["cost"].cast(pl.Int32).to_numpy(writable=True)
        self._masks = _letter_masks(self._letters, self._starts)

    def suggest(self, typed: str, *, to_beat: int) -> list[Suggestion]:
        """Other words, best first, that cost little more than `to_beat` and than the best of them."""
        if not (2 < len(typed) <= LONGEST_WORD and typed.isascii() and typed.isalpha()):
            return []
        letters = np.frombuffer(bytearray(typed, "ascii"), np.uint8)
        found = _search(
            letters, to_beat, self._letters, self._starts, self._by_length, self._costs, self._masks
        )
        return [Suggestion(self._words[row], edits, total) for row, edits, total in found.tolist()]


@kernel
def _letter_masks(letters: Bytes, starts: Longs) -> Ints:
    masks = np.zeros(len(starts) - 1, np.int32)
    for word in range(len(masks)):
        for slot in range(starts[word], starts[word + 1]):
            masks[word] |= 1 << (letters[slot] - 97)
    return masks


@kernel
def _bit_count(bits: int) -> int:
    bits -= (bits >> 1) & 0x55555555
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    return ((((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24) & 0xFF


@kernel
def _search(
    typed: Bytes, to_beat: int, letters: Bytes, starts: Longs, by_length: Longs, costs: Ints, masks: Ints
) -> Longs:
    mask = 0
    for letter in typed:
        mask |= 1 << (letter - 97)
    table = edit_table()
    best = np.empty((_MOST_SUGGESTIONS + 1, 3), np.int64)
    count, budget = 0, to_beat + _MARGIN
    for step in range(2 * _MOST_LETTERS_ADDED + 1):
        gap = (step + 1) // 2
        length = len(typed) + (gap if step % 2 else -gap)
        if not 0 < length <= LONGEST_WORD:
            continue
        for word in range(by_length[length], by_length[length + 1]):
            limit = budget - costs[word]
            if limit < CHEAPEST_EDIT * max(gap, 1):
                break
            if (
                CHEAPEST_NEW_LETTER * max(_bit_count(mask & ~masks[word]), _bit_count(masks[word] & ~mask))
                > limit
            ):
                continue
            edits = edit_cost(typed, letters[starts[word] : starts[word + 1]], limit, table)
            if 0 < edits <= limit:
                total, place = edits + costs[word], count
                while place > 0 and best[place - 1, 2] > total:
                    for column in range(3):
                        best[place, column] = best[place - 1, column]
                    place -= 1
                best[place, 0], best[place, 1], best[place, 2] = word, edits, total
                count = min(count + 1, _MOST_SUGGESTIONS)
                budget = min(budget, total + _MARGIN)
    while count > 0 and best[count - 1, 2] > budget:
        count -= 1
    return best[:count]
