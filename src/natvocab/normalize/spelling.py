"""The words that a misspelt one may stand for, by how common they are and how easy the slip is.

A cost is minus the log of a probability, in tenths of a nat.
"""

from itertools import pairwise
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Bytes, Ints, Longs, starts_of
from natvocab.kernels import inner_kernel, kernel
from natvocab.ontology.lexicon import Lexicon, Role

LONGEST_WORD = 40
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_VOWELS = "aeiouy"
_CHEAPEST_EDIT = 25  # a doubled letter, single or the reverse

_SOUND_ALIKE = "ck cs sz kq cq vw bp bv dt gj gk fv fp mn lr uw sx"
_SOUND_GROUPS = ("bfpvw", "cgjkqsxz", "dt", "l", "mn", "r")
_SWAP, _FIRST_LETTER, _PH_AS_F = 38, 15, 35
_A, _E, _F, _H, _P, _S = (ord(letter) for letter in "aefhps")

_IS_VOWEL = np.array([letter in _VOWELS for letter in ascii_lowercase])
_GROUP_OF = {letter: group for group, letters in enumerate(_SOUND_GROUPS, 1) for letter in letters}
_SOUND_CLASS = np.array([_GROUP_OF.get(letter, 0) for letter in ascii_lowercase])

_MARGIN = 35  # how much less likely than the best a suggestion may be
_MOST_SUGGESTIONS = 4
_LENGTHS = 7  # a word may be up to three letters longer or shorter than what was typed
_COMMON = 105  # words up to this cost are also looked for by sound, and from further away
_MOST_EDITS, _MOST_EDITS_TO_RARE = 160, 90
_NEW_LETTER = 37  # the least that it costs to change which letters a word has, but for a final e or s
_MOST_UNMATCHED = (_MOST_EDITS - _CHEAPEST_EDIT) // _NEW_LETTER + 1  # letters
# A word's traits are that it has a letter once, twice or three times, and one of so many lots of sounds.
_LETTERS, _REPEATS, _SOUND_LOTS = 26, 3, 127
_FIRST_SOUND = _LETTERS * _REPEATS
_KEY_PAIRS = {a + b for row in _KEYBOARD for keys in (row, row[::-1]) for a, b in pairwise(keys)}


def _neighbouring_keys() -> np.ndarray:
    place = {key: (x + 0.4 * y, y) for y, row in enumerate(_KEYBOARD) for x, key in enumerate(row)}
    xy = np.array([place[key] for key in sorted(place)])
    return np.asarray(np.abs(xy[:, None] - xy[None]).max(axis=2) <= 1.01)


_NEIGHBOURS = _neighbouring_keys()


def _replacement_costs() -> Ints:
    costs = np.where(_NEIGHBOURS, 50, 75).astype(np.int32)
    for pair in _SOUND_ALIKE.split():
        first, second = (ord(letter) - _A for letter in pair)
        costs[first, second] = costs[second, first] = 48
    costs[np.ix_(_IS_VOWEL, _IS_VOWEL)] = 43
    np.fill_diagonal(costs, 0)
    return costs


_REPLACE = _replacement_costs()


@inner_kernel
def _omitted(meant: Bytes, place: int) -> int:
    if place > 0 and meant[place] == meant[place - 1]:
        return _CHEAPEST_EDIT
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
def _sound_of(word: Bytes) -> int:
    """The word's run of consonant classes, as in Soundex but whole: equal for sofa and shoba."""
    sound, previous = int(_IS_VOWEL[word[0] - _A]), 0
    for letter in word:
        group = _SOUND_CLASS[letter - _A]
        if group and group != previous:
            sound = (sound * 8 + group) % 2_147_483_647
        previous = previous if letter == _H else group
    return sound


@inner_kernel
def _by_ear(edits: int) -> int:
    """The cost of edits that keep a word's sound: someone who spells by ear makes several."""
    return min(edits, 45 + edits * 6 // 10)


@kernel
def edit_table() -> Ints:
    """Scratch space for `edit_cost`."""
    return np.empty((LONGEST_WORD + 1, LONGEST_WORD + 1), np.int32)


@inner_kernel
def edit_cost(typed: Bytes, meant: Bytes, limit: int, table: Ints) -> int:
    """The cheapest slips of hand or ear that turn `meant` into `typed`, or anything above `limit`."""
    _begin_table(typed, table)
    return _finish_table(typed, meant, limit, table)


@inner_kernel
def _begin_table(typed: Bytes, table: Ints) -> None:
    """The first row, which is the same whatever was meant."""
    table[0, 0] = 0
    for column in range(len(typed)):
        table[0, column + 1] = table[0, column] + _added(typed, column)


@inner_kernel
def _finish_table(typed: Bytes, meant: Bytes, limit: int, table: Ints) -> int:
    """Indexes are unsigned, since Numba tests every signed one for being negative."""
    cheapest_before, previous, first = 0, np.uint8(0), table[0]
    for row in range(len(meant)):
        wanted, omitted, initial = meant[row], _omitted(meant, row), _FIRST_LETTER * (row == 0)
        earlier, above, own = table[max(row - 1, 0)], table[row], table[row + 1]
        replacing, is_ph = _REPLACE[np.uint8(wanted - _A)], wanted == _H and previous == _P
        cheapest = cost = own[0] = above[0] + omitted
        before = np.uint8(1)
        for place in range(len(typed)):
            column, following = np.uint64(place), np.uint64(place + 1)
            letter = typed[column]
            replaced = replacing[np.uint8(letter - _A)] + initial * (letter != wanted)
            best = min(above[column] + replaced, above[following] + omitted)
            if (wanted == before) & (letter == previous):
                best = min(best, earlier[place - 1] + _SWAP)
            if is_ph and letter == _F:
                best = min(best, earlier[column] + _PH_AS_F)
            own[following] = cost = min(best, cost + (first[following] - first[column]))
            cheapest, before = min(cheapest, cost), letter
        if min(cheapest, cheapest_before + _PH_AS_F) > limit:
            return limit + 1
        cheapest_before, previous = cheapest, wanted
    return int(table[len(meant), len(typed)])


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
    one_row = any(set(word) <= set(row) for row in _KEYBOARD[1:])
    return runs >= 0.7 * (len(word) - 1) or (len(word) > 4 and (one_row or set(word).isdisjoint(_VOWELS)))


class _Index(NamedTuple):
    """Words by length and then by cost, so that a search stops once the rest are too rare to matter."""

    letters: Bytes
    starts: Longs
    groups: Longs  # for each length, its common words and then its rare ones
    costs: Ints
    masks: Ints  # which letters each word has
    sounds: Ints
    traits: Longs  # a row a trait and a bit a word, so that one instruction tests hundreds of words


class Speller:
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
        self._text: str = targets["word"].str.join("").item()
        letters = np.frombuffer(bytearray(self._text, "ascii"), np.uint8)
        starts = starts_of(targets["length"].to_numpy())
        self._index = _Index(
            letters,
            starts,
            starts_of(
                np.bincount(
                    (2 * targets["length"] + (targets["cost"] > _COMMON)).to_numpy(),
                    minlength=2 * LONGEST_WORD + 2,
                )
            ),
            targets["cost"].cast(pl.Int32).to_numpy(writable=True),
            *_described(letters, starts),
        )

    def suggest(self, typed: str, *, to_beat: int) -> list[Suggestion]:
        """Other words, best first, that cost little more than `to_beat` and than the best of them."""
        if not (2 < len(typed) <= LONGEST_WORD and typed.isascii() and typed.isalpha()):
            return []
        found = _search(np.frombuffer(bytearray(typed, "ascii"), np.uint8), to_beat, *self._index)
        return [
            Suggestion(self._text[first:stop], edits, total) for first, stop, edits, total in found.tolist()
        ]


@inner_kernel
def _letter_traits(word: Bytes, traits: Ints) -> tuple[int, int]:
    """Fill `traits` with those of the word's letters. Gives how many, and the mask of its letters."""
    count = once = twice = thrice = 0
    for letter in word:
        bit = 1 << (letter - _A)
        traits[count] = letter - _A + _LETTERS * (int(once & bit > 0) + int(twice & bit > 0))
        count += thrice & bit == 0
        once, twice, thrice = once | bit, twice | once & bit, thrice | twice & bit
    return count, once


@kernel
def _described(letters: Bytes, starts: Longs) -> tuple[Ints, Ints, Longs]:
    """The `masks`, `sounds` and `traits` of an index."""
    words = len(starts) - 1
    masks, sounds, own = (
        np.empty(words, np.int32),
        np.empty(words, np.int32),
        np.empty(LONGEST_WORD, np.int32),
    )
    traits = np.zeros((_FIRST_SOUND + _SOUND_LOTS, words // 64 + 1), np.int64)
    for row in range(words):
        word = letters[starts[row] : starts[row + 1]]
        count, masks[row] = _letter_traits(word, own)
        sounds[row] = _sound_of(word)
        traits[_FIRST_SOUND + sounds[row] % _SOUND_LOTS, row // 64] |= 1 << row % 64
        for trait in own[:count]:
            traits[trait, row // 64] |= 1 << row % 64
    return masks, sounds, traits


@inner_kernel
def _bit_count(bits: int) -> int:
    """The compiler recognises this loop, and replaces it by the processor's popcount instruction."""
    left, count = np.uint64(bits), 0
    while left:
        left &= left - np.uint64(1)
        count += 1
    return count


@inner_kernel
def _common_length(places: Longs, length: int, word: Bytes) -> int:
    """The longest common subsequence with a string, given where each letter is in it, by bit vectors."""
    unmatched = everywhere = (1 << length) - 1
    for letter in word:
        matched = unmatched & places[letter]
        unmatched = ((unmatched + matched) | (unmatched - matched)) & everywhere
    return length - _bit_count(unmatched)


@inner_kernel
def _letters_apart(ours: int, theirs: int) -> int:
    return max(_bit_count(ours & ~theirs), _bit_count(theirs & ~ours))


@inner_kernel
def _most_unmatched(limit: int) -> int:
    return (limit - _CHEAPEST_EDIT) // _NEW_LETTER + 1


@inner_kernel
def _sift(traits: Longs, wanted: Ints, first: int, stop: int, most: int, lacking: Longs) -> None:
    """Set row `n` of `lacking`, up to `most`, to the words that lack more than `n` of the wanted traits."""
    for lacks in range(most + 1):
        lacking[lacks, : stop - first] = 0
    for trait in wanted:
        has = traits[trait][first:stop]
        for lacks in range(most, 0, -1):
            more, fewer = lacking[lacks], lacking[lacks - 1]
            for column in range(len(has)):
                more[column] |= fewer[column] & ~has[column]
        some = lacking[0]
        for column in range(len(has)):
            some[column] |= ~has[column]


@inner_kernel
def _first_above(costs: Ints, first: int, stop: int, most: int) -> int:
    while first < stop:
        middle = (first + stop) // 2
        first, stop = (first, middle) if costs[middle] > most else (middle + 1, stop)
    return first


@inner_kernel
def _insert(best: Longs, count: int, row: tuple[int, int, int, int]) -> None:
    """Keep `best` sorted by its last column."""
    place = count
    while place > 0 and best[place - 1, 3] > row[3]:
        for column in range(4):
            best[place, column] = best[place - 1, column]
        place -= 1
    best[place, 0], best[place, 1], best[place, 2], best[place, 3] = row


@kernel
def _search(
    typed: Bytes,
    to_beat: int,
    letters: Bytes,
    starts: Longs,
    groups: Longs,
    costs: Ints,
    masks: Ints,
    sounds: Ints,
    traits: Longs,
) -> Longs:
    """Rows of a word's first and last letter, its edits and its total cost."""
    best = np.empty((_MOST_SUGGESTIONS + 1, 4), np.int64)
    lacking = np.empty((_MOST_UNMATCHED + 1, traits.shape[1]), np.int64)
    scratch = (edit_table(), np.empty(LONGEST_WORD, np.int32), np.zeros(128, np.int64), lacking)
    index = _Index(letters, starts, groups, costs, masks, sounds, traits)
    return best[: _find_best(typed, to_beat, index, scratch, best)]


@inner_kernel
def _find_best(
    typed: Bytes, to_beat: int, index: _Index, scratch: tuple[Ints, Ints, Longs, Longs], best: Longs
) -> int:
    (letters, starts, groups, costs, masks, sounds, traits), (table, wanted, places, lacking) = index, scratch
    sound, (known, mask) = _sound_of(typed), _letter_traits(typed, wanted)
    _begin_table(typed, table)
    for place, letter in enumerate(typed):
        places[letter] |= 1 << place
    count, budget = 0, to_beat + _MARGIN
    # Common words first: a good match among them spares most of the rare ones.
    for step in range(2 * _LENGTHS):
        is_rare, gap = step >= _LENGTHS, (step % _LENGTHS + 1) // 2
        length = len(typed) + (gap if step % _LENGTHS % 2 else -gap)
        most_edits = min(_MOST_EDITS_TO_RARE, 25 + 8 * len(typed)) if is_rare else _MOST_EDITS
        least = _CHEAPEST_EDIT + _NEW_LETTER * max(gap - 1, 0)
        if not 0 < length <= LONGEST_WORD or most_edits < least:
            continue
        first = groups[2 * length + is_rare]
        stop = _first_above(costs, first, groups[2 * length + is_rare + 1], budget - least)
        if first == stop:
            continue
        # Each letter that a word lacks or has too many is unmatched, which rules out nearly every word.
        extra, columns = max(length - len(typed), 0), range(first // 64, (stop + 63) // 64)
        most = _most_unmatched(min(budget - costs[first], most_edits)) - extra
        _sift(traits, wanted[:known], columns.start, columns.stop, most, lacking)
        for column in columns:
            limit = min(budget - costs[max(64 * column, first)], most_edits)
            if limit < least:
                break
            kept = ~lacking[_most_unmatched(limit) - extra, column - columns.start]
            if not is_rare:
                kept |= traits[_FIRST_SOUND + sound % _SOUND_LOTS, column]
            while kept:
                word = 64 * column + _bit_count(~kept & (kept - 1))
                kept &= kept - 1
                if not first <= word < stop:
                    continue
                limit, meant = min(budget - costs[word], most_edits), letters[starts[word] : starts[word + 1]]
                if limit < least:
                    break
                if sounds[word] == sound and not is_rare:
                    edits = _by_ear(_finish_table(typed, meant, 2 * limit, table))
                else:
                    # Two quick lower bounds rule out most of the rest.
                    if _NEW_LETTER * _letters_apart(mask, masks[word]) > limit:
                        continue
                    unmatched = max(length, len(typed)) - _common_length(places, len(typed), meant)
                    if unmatched > _most_unmatched(limit):
                        continue
                    edits = _finish_table(typed, meant, limit, table)
                if 0 < edits <= limit:
                    _insert(best, count, (starts[word], starts[word + 1], edits, edits + costs[word]))
                    count = min(count + 1, _MOST_SUGGESTIONS)
                    budget = min(budget, edits + costs[word] + _MARGIN)
    while count > 0 and best[count - 1, 3] > budget:
        count -= 1
    return count
