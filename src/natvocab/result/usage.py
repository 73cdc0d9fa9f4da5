"""What a corpus adds to the ontology: its own compounds as classes, and its own names for classes.

Both come from sums of points by string, which a build takes from its points and a server keeps as it goes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import polars as pl

from natvocab.marks import COUNT, FIXED, LISTED, SYNSET
from natvocab.normalize import Match, grammar
from natvocab.ontology import Ontology, builtin_ontology
from natvocab.ontology.compounds import LONGEST_KIND, compound_id, grown, head_of
from natvocab.ontology.lexicon import word_key
from natvocab.result.wording import SPELLINGS, Naming, is_same_word, one_spelling, wording_of

# What tells rows of usage apart. A row `is_decided` by any override, and `is_pinned` by one of its own,
# which gives it just that entity and no compound.
USE = ("text", "phrase", "match", "is_category", "entity", "is_decided", "is_pinned")

MAY_BE_A_COMPOUND = pl.col("phrase").str.contains(" ", literal=True) | pl.col("is_category")

# People keep using a compound if it has this many points, and one in so many of its head's.
LEAST_POINTS, ONE_IN = 5, 200

_LIST = re.compile(r"[/,;|>()]")
_SYNSET = re.compile(r"\bn ?\d\d|\d{8}")
_LONGEST_CATEGORY, _LONGEST_NAME = 8, 80  # words, and characters


def is_category(marks: pl.DataFrame) -> pl.Series:
    """Whether each mark's text is one of its source's fixed labels, or a row of a list without counts.

    One that comes with a synset is that synset, and no class of its own.
    """
    has = {
        name: marks[name] if name in marks else pl.Series([None], dtype=pl.String)
        for name in (COUNT, FIXED, SYNSET)
    }
    is_listed = marks["annotator"].eq_missing(LISTED) & has[COUNT].is_null()
    return ((is_listed | has[FIXED].eq_missing("1")) & has[SYNSET].is_null()).alias("is_category")


def compounds_of(rows: pl.DataFrame, ontology: Ontology, *, skips_rare: bool = False) -> pl.Series:
    """For rows of USE, the compound that each names, or null.

    `skips_rare` saves reading most of those whose `points` are too few for `as_used` to make a class.
    """
    wording = wording_of(ontology)
    numbered = rows.with_columns(row=ontology.rows(rows["entity"])).with_row_index()
    may_be = numbered.filter(
        pl.col("row") >= 0,
        ~pl.col("is_pinned"),
        MAY_BE_A_COMPOUND,
    )
    if skips_rare:
        may_be = _not_rare(may_be, rows)
    found: list[str | None] = [None] * len(rows)
    columns = ("index", "text", "phrase", "match", "is_category", "entity", "row")
    for index, text, phrase, match, category, entity, row in may_be.select(columns).iter_rows():
        naming = wording.naming(phrase, row)
        if category and _is_a_label(phrase):
            words = naming.rest if naming else tuple(phrase.split()) * (match == Match.HEAD)
        else:
            words = naming.kind if naming and naming.kind and not _LIST.search(text) else ()
        if words and head_of(compound := compound_id(entity, one_spelling(words)), ontology) == entity:
            found[index] = compound
    return pl.Series("compound", found, pl.String)


def _not_rare(phrases: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A compound has at most the points of its entity's phrases that have its first word before another."""
    heads = rows.group_by("entity").agg(of_head=pl.sum("points"), has_category=pl.col("is_category").any())
    words = pl.col("phrase").str.extract_all(r"\S+").list.reverse().list.slice(1)
    modifiers = phrases.select("index", "entity", "points", word=words).explode("word")
    word = pl.col("word").replace(SPELLINGS).str.head(LONGEST_KIND)
    modifiers = modifiers.with_columns(word).with_columns(pl.sum("points").over("entity", "word"))
    may_be_kept = modifiers.join(heads, on="entity").filter(
        _is_kept(pl.col("points")) | pl.col("has_category")
    )
    return phrases.filter(pl.col("is_category") | pl.col("index").is_in(may_be_kept["index"].implode()))


def _is_kept(points: pl.Expr) -> pl.Expr:
    return (points >= LEAST_POINTS) & (points * ONE_IN >= pl.col("of_head"))


def as_used(rows: pl.DataFrame, ontology: Ontology) -> Ontology:
    """The ontology with the classes and names of a corpus, from its rows of USE, `compound` and `points`."""
    rows = rows.drop_nulls("entity").group_by(*USE, "compound").agg(pl.sum("points"))
    rows = rows.filter(pl.col("points") > 0).with_columns(of_head=pl.sum("points").over("entity"))
    is_kept = _is_kept(pl.sum("points").over("compound"))
    is_class = pl.col("is_category").any().over("compound") | is_kept
    rows = rows.with_columns(owner=pl.coalesce(pl.when(is_class).then("compound"), "entity"))
    owners = rows["owner"].unique().to_list()
    plain = grown(ontology, owners)
    own = dict(zip(owners, plain.column("name", plain.rows(pl.Series(owners, dtype=pl.String))), strict=True))
    return grown(plain, (), dict(_names(_votes(rows, own, ontology), own, ontology)))


def _is_a_label(phrase: str) -> bool:
    """And not a caption, or a synset's name or id."""
    words = phrase.split()
    return (
        0 < len(words) <= _LONGEST_CATEGORY
        and words[0] not in ("a", "an", "the")
        and not _SYNSET.search(phrase)
    )


def _votes(rows: pl.DataFrame, own: dict[str, str], ontology: Ontology) -> dict[str, tuple[int, str, bool]]:
    """For each class whose name may change, the points of its commonest, that, and whether it is English."""
    wording = wording_of(ontology)
    votes: dict[str, Counter[tuple[str, bool]]] = defaultdict(Counter)
    spellings: dict[tuple[str, str], str] = {}
    # Most classes are plainly called what the ontology calls them, and their other strings need no reading.
    names = pl.col("owner").replace_strict(own, default=None, return_dtype=pl.String)
    is_plain = pl.col("phrase") == names
    voters = rows.with_columns(row=ontology.rows(rows["entity"]), plain=pl.col("points") * is_plain)
    voters = voters.filter(2 * pl.sum("plain").over("owner") < pl.sum("points").over("owner")).drop("plain")
    ranked = voters.sort("points", "text", descending=[True, False]).drop("is_pinned", "compound", "of_head")
    for text, phrase, match, category, entity, is_decided, points, owner, row in ranked.iter_rows():
        word = wording.word(phrase, row) if row >= 0 else None
        if word and owner == entity:
            votes[owner][word, True] += points
        elif word and (naming := wording.naming(phrase, row)):
            votes[owner][_compound_name(text, phrase, naming, category), True] += points
        elif owner != entity or (match == Match.WHOLE and not _is_misnomer(phrase, is_decided, ontology)):
            # In another language, so as it is most often typed, with its accents and capitals.
            votes[owner][spellings.setdefault((owner, phrase), _tidy(text)), False] += points
    best = {}
    for owner, counts in votes.items():
        most = max(counts.values())
        tied = [name for name, points in counts.items() if points == most]
        name, is_english = min(tied, key=lambda one: (not is_same_word(one[0], own[owner]), one))
        best[owner] = (most, name, is_english)
    return best


def _is_misnomer(phrase: str, is_decided: bool, ontology: Ontology) -> bool:
    """Whether this is the English word for something else, and not another language's for the entity."""
    return phrase in grammar.HOMOPHONES or (is_decided and ontology.lexicon.noun(phrase) is not None)


def _compound_name(text: str, phrase: str, naming: Naming, category: bool) -> str:
    if not category or not _is_a_label(phrase):
        return " ".join((*naming.kind, naming.word))
    return _tidy(text).lower() if word_key(text) == phrase else phrase


def _tidy(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f_]", " ", text).split()).strip(".,!?。")[:_LONGEST_NAME]


def _names(
    votes: dict[str, tuple[int, str, bool]], own: dict[str, str], ontology: Ontology
) -> Iterator[tuple[str, str]]:
    """The classes whose names change. Of several that people call by one word, only one gets it."""
    given = set() if ontology.custom is None else set(ontology.custom.filter(pl.col("name") != "")["entity"])
    builtin = len(builtin_ontology().entities)

    def stays(entity: str, word: str, is_english: bool) -> bool:
        if entity in given or ontology.row(entity) >= builtin or not word:
            return True
        if head_of(entity, ontology) or not is_english:
            return word == own[entity]
        # "Computer mouse" has their word, and says which sense it is.
        says_which = is_same_word(word, own[entity].rpartition(" ")[2]) and len(ontology.named(word)) > 1
        return says_which or is_same_word(word, own[entity])

    changing = {entity: vote for entity, vote in votes.items() if not stays(entity, *vote[1:])}
    taken = {name.casefold() for entity, name in own.items() if entity not in changing}
    for entity in sorted(changing, key=lambda one: (-changing[one][0], one)):
        _, name, is_english = changing[entity]
        if name.casefold() in taken:
            head = head_of(entity, ontology)
            plain = ontology.entities["name"][ontology.row(head or entity)]
            name = plain if is_english and not head and plain.casefold() not in taken else f"{name} ({plain})"
        taken.add(name.casefold())
        yield entity, name
