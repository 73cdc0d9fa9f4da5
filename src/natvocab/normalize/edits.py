"""How unlikely it is that someone who meant one word typed another. Costs are in tenths of a nat."""

from string import ascii_lowercase

import numpy as np

from natvocab.arrays import Bytes, Ints
from natvocab.kernels import inner_kernel, kernel

LONGEST_WORD = 40
KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
VOWELS = "aeiouy"
CHEAPEST_EDIT = 25  # a doubled letter, single or the reverse

_SOUND_ALIKE = (
    "ck",
    "cs",
    "sz",
    "kq",
    "cq",
    "vw",
    "bp",
    "bv",
    "dt",
    "gj",
    "gk",
    "fv",
    "fp",
    "mn",
    "lr",
    "uw",
    "sx",
)
_SWAP, _FIRST_LETTER, _PH_AS_F = 38, 15, 35
_A, _E, _F, _H, _P, _S = (ord(letter) for letter in "aefhps")


def _neighbouring_keys() -> np.ndarray:
    place = {key: (x + 0.4 * y, y) for y, row in enumerate(KEYBOARD) for x, key in enumerate(row)}
    xy = np.array([place[key] for key in sorted(place)])
    return np.asarray(np.abs(xy[:, None] - xy[None]).max(axis=2) <= 1.01)


_NEIGHBOURS = _neighbouring_keys()
_IS_VOWEL = np.array([letter in VOWELS for letter in ascii_lowercase])

_SOUND_CLASS = np.array(
    [
        next(
            (
                group
                for group, letters in enumerate(("bfpvw", "cgjkqsxz", "dt", "l", "mn", "r"), 1)
                if letter in letters
            ),
            0,
        )
        for letter in ascii_lowercase
    ]
)


def _replacement_costs() -> Ints:
    costs = np.where(_NEIGHBOURS, 50, 75).astype(np.int32)
    for pair in _SOUND_ALIKE:
        first, second = (ord(letter) - _A for letter in pair)
        costs[first, second] = costs[second, first] = 48
    costs[np.ix_(_IS_VOWEL, _IS_VOWEL)] = 43
    np.fill_diagonal(costs, 0)
    return costs


_REPLACE = _replacement_costs()


@inner_kernel
def _omitted(meant: Bytes, place: int) -> int:
    if place > 0 and meant[place] == meant[place - 1]:
        return CHEAPEST_EDIT
    is_quiet = _IS_VOWEL[meant[place] - _A] or meant[place] == _H
    return (37 if is_quiet else 43) + _FIRST_LETTER * (place == 0)


@inner_kernel
def _added(typed: Bytes, place: int) -> int:
    letter = typed[place]
    if place > 0 and letter == typed[place - 1]:
        return 30
    if place == len(typed) - 1 and letter in (_E, _S):
        return 35
    is_slip = place > 0 and _NEIGHBOURS[letter - _A, typed[place - 1] - _A]
    is_slip |= place + 1 < len(typed) and _NEIGHBOURS[letter - _A, typed[place + 1] - _A]
    return (50 if is_slip or _IS_VOWEL[letter - _A] or letter == _H else 63) + _FIRST_LETTER * (place == 0)


@inner_kernel
def sound_of(word: Bytes) -> int:
    """The word's run of consonant classes, as in Soundex but whole: equal for sofa and shoba."""
    sound, previous = int(_IS_VOWEL[word[0] - _A]), 0
    for letter in word:
        group = _SOUND_CLASS[letter - _A]
        if group and group != previous:
            sound = (sound * 8 + group) % 2_147_483_647
        previous = previous if letter == _H else group
    return sound


@inner_kernel
def by_ear(edits: int) -> int:
    """The cost of edits that leave a word's sound whole: who spells by ear makes several at once."""
    return min(edits, 45 + edits * 6 // 10)


@kernel
def edit_table() -> Ints:
    """Scratch space for `edit_cost`."""
    return np.empty((LONGEST_WORD + 2, LONGEST_WORD + 1), np.int32)


@inner_kernel
def edit_cost(typed: Bytes, meant: Bytes, limit: int, table: Ints) -> int:
    """The cheapest slips of hand or ear that turn `meant` into `typed`, or anything above `limit`."""
    added = LONGEST_WORD + 1
    table[0, 0] = 0
    for column in range(len(typed)):
        table[added, column] = _added(typed, column)
        table[0, column + 1] = table[0, column] + table[added, column]
    cheapest_before = 0
    for row in range(len(meant)):
        wanted, omitted = meant[row], _omitted(meant, row)
        cheapest = table[row + 1, 0] = table[row, 0] + omitted
        for column in range(len(typed)):
            letter = typed[column]
            replaced = _REPLACE[wanted - _A, letter - _A]
            cost = table[row, column] + replaced + _FIRST_LETTER * (replaced > 0 and row == 0)
            cost = min(cost, table[row, column + 1] + omitted, table[row + 1, column] + table[added, column])
            if row > 0 and column > 0 and wanted == typed[column - 1] and letter == meant[row - 1]:
                cost = min(cost, table[row - 1, column - 1] + _SWAP)
            if letter == _F and wanted == _H and row > 0 and meant[row - 1] == _P:
                cost = min(cost, table[row - 1, column] + _PH_AS_F)
            table[row + 1, column + 1] = cost
            cheapest = min(cheapest, cost)
        if min(cheapest, cheapest_before + _PH_AS_F) > limit:
            return limit + 1
        cheapest_before = cheapest
    return int(table[len(meant), len(typed)])
