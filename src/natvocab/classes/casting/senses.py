"""What the names of a class list mean. The list is its own context, and its classes are distinct."""

import re
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Floats, Ints, starts_of
from natvocab.classes.model import ClassList
from natvocab.normalize import NO_ENTITY, Match, normalize
from natvocab.normalize.multilingual.detection import CODES, leads
from natvocab.normalize.readings import PENALTY_PER_NAT
from natvocab.ontology import Ontology, builtin_ontology
from natvocab.ontology.compounds import base_of
from natvocab.ontology.graph import VECTOR_SCALE, Graph
from natvocab.ontology.lexicon import Entry, word_key
from natvocab.settings import Settings

_CATCH_ALL = re.compile(
    r"(?:(?:all|any|everything|something|anything|else|others?|misc|miscellaneous|unknown|unlabell?ed|"
    r"unclassified|uncategori[sz]ed|unidentified|various|objects?|items?|things?|stuff|none of the above) ?)+"
)
_FILLER = re.compile(r"\b(?:others?|misc|miscellaneous|unlabell?ed|general|generic)\b", re.IGNORECASE)
_WARES = re.compile(r" (?:product|item|good|equipment|gear|supply|device|material|aisle)$")
_PLURAL = re.compile(r"(?:ies|(?<!s)s)$")
_FAMILIAR = 110  # a misspelt name is put right only to a word that costs no more
_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_HINT = re.compile(r"\(([^()]*)\)")
_ALTERNATIVES = re.compile(r"[/,&+]|\b(?:and|or)\b", re.IGNORECASE)

# Weights of the evidence for a sense, in nats.
_UNUSUAL_SENSE = -5.5  # a depictable sense that the table of visual senses leaves out
_LIKE_THE_OTHERS = 10.0  # for each unit of similarity to the nearest other classes
_SAME_KIND = 1.0  # if all other classes are of its kind
_TAKEN = -3.0  # if another class surely has it
_UNDER_ITS_PARENT = 4.0
_LIKE_ITS_PARENT = 8.0  # for each unit of similarity
_NEAREST, _MOST_CONTEXT, _ROUNDS = 3, 1_000, 3
_ONE_IN, _FOREIGN_LEAD = 3, 30  # a list is in a language if one name in so many has that lead
_LEAST_CHANCE = 0.02
_MOST_KNOWN = 20_000  # readings of names
_TWINS = 0.5  # the similarity of two senses that a class list seldom tells apart


class Alias(NamedTuple):
    """One way to name a row: its name, a synonym, or an item of a name such as "Moths and butterflies"."""

    row: int
    phrase: str
    senses: list[int]  # the likeliest first
    chances: list[float]
    is_whole: bool  # false for "glass bottle", which is only some of what its sense covers
    is_member: bool = False  # one of the things that a heading covers


class _Text(NamedTuple):
    row: int
    text: str
    hint: str  # the row's parent, the words in its brackets, or for a synonym the row's name
    is_member: bool = False


class _Reading(NamedTuple):
    penalties: dict[int, int]
    phrase: str
    head: Entry | None
    is_whole: bool
    match: int


def is_catch_all(name: str) -> bool:
    return _CATCH_ALL.fullmatch(word_key(name)) is not None


def in_own_language(classes: ClassList, ontology: Ontology) -> ClassList | None:
    """A list whose names are in another language than English, with the entities that they mean there."""
    rows = classes.rows
    names = rows.filter(pl.col("entity").is_null())["name"]
    # An English list may have boot or pie.
    others = [one for one in names if not (one.isascii() and ontology.lexicon.noun(word_key(one)))]
    if _ONE_IN * len(others) < len(names) or not others:
        return None
    lead = leads(pl.Series(others), ontology)
    best = int(lead.clip(0).sum(axis=0).argmax())
    if _ONE_IN * np.count_nonzero(lead[:, best] >= _FOREIGN_LEAD) < len(names):
        return None
    read = normalize(rows["name"].to_list(), ontology, Settings(language=CODES[best])).candidates.likeliest()
    return replace(
        classes, rows=rows.with_columns(pl.col("entity").fill_null(ontology.column("entity", read)))
    )


def read_aliases(classes: ClassList, ontology: Ontology) -> list[Alias]:
    """Every row's aliases, in the order of the rows and with the name first. A catch-all has none."""
    stated = ontology.rows(classes.rows["entity"]).tolist()
    spelled = {_heading_key(name) for name in classes.rows["name"]}
    texts: list[_Text] = []
    for row, (name, parent, synonyms) in enumerate(classes.rows.select("name", "parent", "synonyms").rows()):
        if stated[row] == NO_ENTITY and is_catch_all(name):
            continue
        means, covers = ([], []) if stated[row] != NO_ENTITY else _as_heading(name)
        hint = " ".join(_HINT.findall(name)) or parent or ""
        texts += [_Text(row, item, hint) for item in means or _items(name, ontology)]
        for text in synonyms or ():  # which may be a heading that the class was named before
            means, more = ([], []) if stated[row] != NO_ENTITY else _as_heading(text)
            texts += [_Text(row, item, name) for item in means or _items(text, ontology)]
            covers = [*covers, *(item for item in more if item not in covers)]
        texts += [_Text(row, item, name, True) for item in covers if _heading_key(item) not in spelled]
    aliases = _candidates(texts, ontology)
    hints = _candidates([text._replace(text=text.hint) for text in texts], ontology)
    for place, alias in enumerate(aliases):
        if (entity := stated[alias.row]) != NO_ENTITY:
            # The row means its entity. Words that cannot mean it must not draw other strings to it.
            phrase = alias.phrase if entity in alias.senses else word_key(ontology.entities["name"][entity])
            aliases[place] = Alias(alias.row, phrase, [entity], [1.0], is_whole=True)
    return _in_context(aliases, hints, classes.rows["name"].rank("dense").to_numpy(), ontology.graph)


def _heading_key(name: str) -> str:
    return _PLURAL.sub(lambda found: "y" * (found[0] == "ies"), word_key(name))


@cache
def _headings() -> dict[str, tuple[list[str], list[str]]]:
    """Names such as "dairy" and "lighting", which stand for more than the ontology files under them."""
    return {
        _heading_key(name): ([means] if means else [], covers.split("|") if covers else [])
        for names, means, covers in pl.read_csv(Path(__file__).with_name("headings.csv")).rows()
        for name in names.split("|")
    }


def _as_heading(name: str) -> tuple[list[str], list[str]]:
    key = _heading_key(_FILLER.sub(" ", name))
    return _headings().get(key) or _headings().get(_heading_key(_WARES.sub("", key)), ([], []))


def _items(name: str, ontology: Ontology) -> list[str]:
    bare = _CAMEL_CASE.sub(" ", _HINT.sub(" ", name)).replace("_", " ")
    if ontology.lexicon.noun(word_key(bare)):
        return [bare]
    bare = _FILLER.sub(" ", bare)
    items = [item for item in map(word_key, _ALTERNATIVES.split(bare)) if item]
    # In "salt and pepper shakers" the last word is shared, so that is one item.
    is_list = len(items) > 1 and (" " not in items[-1] or ontology.lexicon.noun(items[-1]) is not None)
    return items if is_list else [bare if items else name]


@lru_cache(maxsize=2)
def _known_readings(ontology: Ontology) -> dict[str, _Reading]:
    return {}


def _readings(texts: list[str], ontology: Ontology) -> dict[str, _Reading]:
    """An edit leaves most of a list's names as they were, so only the new ones are read."""
    known = _known_readings(ontology)
    read = {text: reading for text in texts if (reading := known.get(text))}
    if new := [text for text in dict.fromkeys(texts) if text not in read]:
        readings = normalize(new, ontology, Settings())
        found = readings.candidates
        for place, text in enumerate(new):
            slots = slice(*found.starts[place : place + 2])
            read[text] = _Reading(
                dict(zip(found.entity[slots].tolist(), found.penalty[slots].tolist(), strict=True)),
                readings.phrase[place],
                ontology.lexicon.noun(readings.head[place]),
                not readings.modifiers[place],
                int(found.match[place]),
            )
        if len(known) > _MOST_KNOWN:
            known.clear()
        known.update(read)
    return read


def _candidates(texts: list[_Text], ontology: Ontology) -> list[Alias]:
    """Each text's senses, with the log of their prior for a chance."""
    readings, lexicon = _readings([text.text for text in texts], base_of(ontology)), ontology.lexicon
    keys = [word_key(text.text) for text in texts]
    typed, aliases = set(keys), []
    for text, key in zip(texts, keys, strict=True):
        penalties, phrase, head, is_whole, match = readings[text.text]
        if (whole := lexicon.noun(key)) and whole.penalties:
            # A class is named with care: a red panda is no panda that is red.
            penalties = dict(zip(whole.entities, whole.penalties, strict=False))
            phrase, head, is_whole = key, whole, True
        elif match == Match.RESPELLED and (
            phrase in typed or all(map(lexicon.roles, key.split())) or not head or head.cost > _FAMILIAR
        ):
            phrase, head = key, None
        if head is None or NO_ENTITY in list(penalties)[:1]:
            aliases.append(Alias(text.row, phrase if head is None else key, [], [], False, text.is_member))
            continue
        priors = dict.fromkeys(head.entities, _UNUSUAL_SENSE)
        priors |= {
            entity: -penalty / PENALTY_PER_NAT for entity, penalty in penalties.items() if entity in priors
        }
        aliases.append(Alias(text.row, phrase, list(priors), list(priors.values()), is_whole, text.is_member))
    return aliases


def _in_context(aliases: list[Alias], hints: list[Alias], class_of_row: Ints, graph: Graph) -> list[Alias]:
    """Weigh each sense by the other classes' senses, which are weighed in turn. Chances become shares."""
    counts = np.array([len(alias.senses) for alias in aliases], np.int64)
    if counts.max(initial=0) < 1:
        return aliases
    starts, owner = starts_of(counts), np.repeat(np.arange(len(aliases)), counts)
    senses = np.array([sense for alias in aliases for sense in alias.senses])
    own_class = class_of_row[[alias.row for alias in aliases]][owner]
    is_whole = np.array([alias.is_whole and not alias.is_member for alias in aliases])[owner]
    prior = np.concatenate([_with_hint(*both, graph) for both in zip(aliases, hints, strict=True)])
    doubtful = np.flatnonzero(counts[owner] > 1)
    pair = np.unique(np.stack([own_class, senses]), axis=1, return_inverse=True)[1]

    chance = _shares(prior, owner)
    for _ in range(_ROUNDS):
        likeliest = np.lexsort((-chance, owner))[starts[:-1][counts > 0]]
        context = likeliest[:: len(likeliest) // _MOST_CONTEXT + 1]
        is_other = own_class[doubtful, None] != own_class[context]
        alike = similarities(graph, senses[doubtful], senses[context]) * chance[context] * is_other
        alike *= senses[doubtful, None] != senses[context]
        same_kind = (graph.kind[senses[doubtful], None] == graph.kind[senses[context]]) & is_other
        claim = chance * is_whole
        taken = np.bincount(senses, claim)[senses] - np.bincount(pair, claim)[pair]
        score = prior + _TAKEN * np.minimum(taken, 1) * is_whole
        score[doubtful] += _LIKE_THE_OTHERS * np.sort(alike, axis=1)[:, -_NEAREST:].mean(axis=1)
        score[doubtful] += _SAME_KIND * same_kind.mean(axis=1)
        # Half a step, or two classes with the same senses would swap them for ever.
        chance = np.round((chance + 3 * _shares(score, owner)) / 4, 3)

    read = []
    for alias, first, stop in zip(aliases, starts[:-1], starts[1:], strict=True):
        order = first + np.argsort(-chance[first:stop], kind="stable")
        order = order[chance[order] >= _LEAST_CHANCE]
        read.append(alias._replace(senses=senses[order].tolist(), chances=chance[order].tolist()))
    return read


def _with_hint(alias: Alias, hint: Alias, graph: Graph) -> Floats:
    """The log priors, raised where a sense fits the row's parent or the words in its brackets."""
    prior = np.array(alias.chances, np.float64)
    usual = [
        sense for sense, chance in zip(hint.senses, hint.chances, strict=True) if chance > _UNUSUAL_SENSE
    ]
    if len(prior) < 2 or not usual:
        return prior
    is_under = [not ancestors(graph, sense).isdisjoint(usual) for sense in alias.senses]
    alike = similarities(graph, np.array(alias.senses), np.array(usual)).max(axis=1)
    return np.asarray(prior + _UNDER_ITS_PARENT * np.array(is_under) + _LIKE_ITS_PARENT * alike)


def _shares(score: Floats, owner: np.ndarray) -> Floats:
    weight = np.exp(score)
    return np.asarray(weight / np.bincount(owner, weight)[owner])


def ancestors(graph: Graph, entity: int) -> set[int]:
    """Through every parent, and with the entity itself."""
    return set(graph.ancestors[graph.ancestor_starts[entity] : graph.ancestor_starts[entity + 1]].tolist())


def similarities(graph: Graph, ours: np.ndarray, theirs: np.ndarray) -> Floats:
    """Of each pair of entities. The sums are small integers, so they are the same on any machine."""
    left, right = (
        graph.vectors[graph.vector_row[entities]].astype(np.float32) for entities in (ours, theirs)
    )
    return np.asarray((left @ right.T).astype(np.float64) / VECTOR_SCALE**2)


def entities_of_rows(aliases: list[Alias], classes: ClassList, ontology: Ontology) -> pl.Series:
    """Each row's stated entity, else the likeliest sense of its name."""
    entity = np.full(len(classes.rows), NO_ENTITY, np.int32)
    for alias in reversed(aliases):
        if alias.senses and not alias.is_member:
            entity[alias.row] = alias.senses[0]
    return classes.rows["entity"].fill_null(ontology.column("entity", entity))


def are_kin(graph: Graph, first: int, second: int) -> bool:
    """Whether one lies under the other, or they are twins such as broccoli the plant and the vegetable."""
    if first in ancestors(graph, second) or second in ancestors(graph, first):
        return True
    return bool(similarities(graph, np.array([first]), np.array([second]))[0, 0] > _TWINS)


def word_lines(file: Path) -> list[list[str]]:
    lines = file.read_text(encoding="utf-8").splitlines()
    return [line.rstrip(",").split(", ") for line in lines if not line.startswith("#")]


@cache
def near_synonyms() -> list[list[int]]:
    """Groups of built-in entities that people take for one thing, such as road and street."""
    ontology, groups = builtin_ontology(), []
    for first, *others in word_lines(Path(__file__).with_name("near_synonyms.txt")):
        group = ontology.named(first)[:1]
        for senses in filter(None, map(ontology.named, others)):
            alike = similarities(ontology.graph, np.array(group[:1]), np.array(senses))[0]
            group += np.array(senses)[alike >= min(alike.max(), _TWINS)].tolist()
        groups.append(group)
    return groups
