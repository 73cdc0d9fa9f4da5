"""The reading of one string, by the default method or the paper's."""

from functools import cache
from operator import attrgetter
from typing import NamedTuple

from natvocab.normalize import grammar
from natvocab.normalize.labels import Form, Label
from natvocab.normalize.phrases import HeadFinder, Parse
from natvocab.normalize.readings import NO_ENTITY, Match, Reading, Slots
from natvocab.normalize.senses import NO_CLUES, WORST_PENALTY, Clues, SenseWeigher, chance, ranked
from natvocab.normalize.spelling import Speller, cost_as_new_word, is_keyboard_mash
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import Entry, Role, is_rare_word, word_key

_MOST_WORDS = 24  # a longer text is a description, which names its subject early
_MOST_CONTEXT = 3
_PLAUSIBLE, _GUESS_LEAD = 30, 10
_BROAD = 0.68  # an entity with less information than this has some thirty kinds or more

_BEAM = 4
_LATER_IN_A_LIST = 7
_MISSING_SPACE = 35
_RARE = 132  # from this cost on, a real word may be a slip
_FOREIGN_WORD = 100  # the cost of a listed foreign word, as itself
_RARE_WORD = 140  # and that of an English word too rare for the lexicon
_NEW_DOER = 150  # and that of a word made from a verb: belayer
_ONE_SLIP = 50
_LEAST_DOUBT = 20  # how far behind a correction of more than one slip a new word stays, at most
_TRUST_IN_A_REAL_WORD = 20
_TRUST_IN_A_NON_NOUN = 20
_COMMON_ADJECTIVE = 135
_HOMOPHONE = 15
_MODIFIER_SHARE = 0.6  # a word is less surprising as a modifier than as the name
_UNKNOWN_MODIFIER_RELIEF = 40
_COMPOUND_LEAD = 25  # how much better than the phrase as typed a respelled compound must be
_WORST_COMPOUND = 200
_COST = attrgetter("cost")
_NOT_PLAIN = grammar.DESCRIPTIVE | grammar.HOMOPHONES.keys()
_NO_CLUE = grammar.OPENERS | grammar.PREPOSITIONS | (grammar.DESCRIPTIVE - grammar.MATERIALS)


class Spelling(NamedTuple):
    words: list[str]
    edits: int


class _Option(NamedTuple):
    cost: int
    parse: Parse
    spelling: Spelling
    kinds: tuple[str, ...] = ()  # what a bracket, a path or the next item of a list calls it


class Reader:
    """Every plausible spelling and parse. Each costs its words' rarity plus the slips needed to type it."""

    def __init__(self, ontology: Ontology, finder: HeadFinder, speller: Speller) -> None:
        self._ontology, self._lexicon = ontology, ontology.lexicon
        self._finder = finder
        self._speller = speller
        self._respellings = cache(self._respell_word)
        self._senses = SenseWeigher(ontology, finder).senses
        self._is_rare, self._is_english = cache(self._is_rare_word), cache(self._is_english_word)
        self._cost_as_no_thing, self._may_lead = cache(self._no_thing_cost), cache(self._may_lead_a_name)
        self._parsed_word = cache(self._parse_word)
        self._cost_as_modifier = cache(self._modifier_cost)

    def read(self, label: Label) -> Reading:
        phrase = label.phrase
        if label.form == Form.GUESSED:
            return _with_guess(self.read(Label(phrase)), self._ontology.synset(label.items[0]))
        whole = self._finder.thing(phrase)
        is_custom = whole and whole.roles & Role.CUSTOM
        if not is_custom:
            if label.form == Form.SYNSET or (label.form == Form.CODE and phrase not in grammar.NON_ANSWERS):
                return read_code(label, self._ontology)
            if _is_no_answer(phrase, label.items, is_noun=whole is not None):
                return Reading(phrase, Match.NO_ANSWER)
        is_familiar = whole and whole.roles & (Role.LABELLED | Role.EVERYDAY)
        if whole and is_familiar and " " not in phrase and phrase not in _NOT_PLAIN:
            match = Match.CUSTOM if is_custom else Match.WHOLE
            return Reading(
                phrase, match, self._senses(whole.word, NO_CLUES), whole.cost, whole.word, "", whole.plural
            )
        is_one_name = not label.items or (whole and (is_custom or label.form != Form.BRACKETED))
        return self._reading(phrase, (not is_one_name and self._item_options(label)) or self._options(phrase))

    def _item_options(self, label: Label) -> list[_Option]:
        """The options of a text in several parts, or none if it is better read in one piece."""
        read = [(item, [] if _is_no_answer(item) else self._options(item)) for item in label.items]
        named = [(item, found, found[0].parse.head) for item, found in read if found and found[0].parse.head]
        if label.form == Form.PATH:  # it may have any step, such as "train" or "val", and none is a typo
            named = [one for one in named if not one[1][0].spelling.edits] or named
        elif len(named) > 1 and label.form != Form.BRACKETED:
            named = [one for one in named[:-1] if not _is_modifier(one[0], label)] + named[-1:]
        if not named:
            return []
        (item, first, _), last = named[0], named[-1]
        if label.form == Form.PATH or (
            label.form in (Form.SLASHED, Form.BRACKETED)
            and any(self._is_step_to(head, last[2], label.form) for _, _, head in named[:-1])
        ):
            steps = label.items[: label.items.index(last[0])][-2:]
            return [_Option(cost, _in_part(parse), how, steps) for cost, parse, how, _ in last[1]]
        others = tuple(other for other in label.items if other != item)
        if label.form == Form.BRACKETED and item != label.items[0] and not self._is_english(label.items[0]):
            return read[0][1]  # an unknown word is not its kind: zorilla (animal)
        if label.form == Form.BRACKETED or first[0].parse.rest or first[0].parse.head is None:
            kinds = others if label.form == Form.BRACKETED else ()
            return [_Option(cost, _in_part(parse), how, kinds) for cost, parse, how, _ in first]
        if label.form == Form.PAIR and self._share_a_head(item, last[0]):
            named.reverse()
        options: list[_Option] = []
        lead = named[0][1][0]
        for place, (_, found, _) in enumerate(named):
            # A later item stays behind the first one's likeliest sense, however many senses that has.
            shift = (
                lead.cost - found[0].cost + (place and _LATER_IN_A_LIST * place + self._senses_of(lead)[0][1])
            )
            kinds = (named[1][0],) if place == 0 and len(named) > 1 and label.form != Form.PAIR else ()
            options += [_Option(cost + shift, _in_part(parse), how, kinds) for cost, parse, how, _ in found]
        return options

    def _is_step_to(self, first: Entry | None, last: Entry | None, form: int) -> bool:
        """Whether the first says what kind of thing the last is, or where it belongs: kitchen/knife."""
        if first is None or last is None or first.entities[0] == last.entities[0]:
            return False
        senses = last.entities[: len(last.penalties) if form == Form.SLASHED else 1]
        is_broad = self._ontology.graph.information[first.entities[0]] < _BROAD
        if is_broad and any(first.entities[0] in self._finder.ancestors(sense) for sense in senses):
            return True
        return form == Form.SLASHED and first.word in grammar.HEADINGS

    def _share_a_head(self, first: str, last: str) -> bool:
        """A ham and cheese sandwich is a sandwich, but a cat and a teddy bear are two things."""
        if " " in first:
            return False
        word, _, rest = last.partition(" ")
        return bool(rest) and word not in _NO_CLUE and self._finder.thing(word) is not None

    def _options(self, phrase: str) -> list[_Option]:
        words = phrase.split()[:_MOST_WORDS]
        options = self._parsed(Spelling(words, 0))
        as_typed = options[0]
        is_known = as_typed.parse.head is not None and as_typed.parse.is_whole
        if is_known and len(words) > 1:
            return options
        # A real word gets respellings too, but they stay behind it, so that only context can choose one.
        floor = as_typed.cost + _TRUST_IN_A_REAL_WORD if is_known else 0
        for spelling in self._spellings(words, as_typed):
            for cost, parse, _, _ in self._parsed(spelling):
                if parse.head or not is_known:
                    # A correction to a word that names nothing is believed less: "bilow" to "below".
                    names_nothing = parse.head is None and " ".join(spelling.words) not in grammar.NON_ANSWERS
                    cost += _TRUST_IN_A_REAL_WORD * is_known + 2 * _TRUST_IN_A_NON_NOUN * names_nothing
                    options.append(_Option(max(cost, floor), parse, spelling))
        options.sort(key=_COST)
        # Some word lies within a few slips of nearly any other, so such a correction is never sure.
        if options[0].spelling.edits > _ONE_SLIP and as_typed.parse.head is None:
            doubt = as_typed._replace(cost=min(as_typed.cost, options[0].cost + _LEAST_DOUBT))
            options = [doubt if option is as_typed else option for option in options]
        return options

    def _parsed(self, spelling: Spelling) -> list[_Option]:
        words, edits = spelling
        cost, parses = self._parsed_word(words[0]) if len(words) == 1 else self._parse(words)
        return [_Option(edits + cost + parse.penalty, parse, spelling) for parse in parses]

    def _parse_word(self, word: str) -> tuple[int, list[Parse]]:
        return self._parse([word])

    def _parse(self, words: list[str]) -> tuple[int, list[Parse]]:
        """What the words cost, and their parses."""
        parses = self._finder.parse(words) or [Parse(None, words[:-1])]
        head = parses[0].head
        if head and parses[0].is_whole:
            return head.cost, parses
        cost = sum(map(self._cost_as_modifier, words))
        if head:
            return cost + head.cost - sum(map(self._cost_as_modifier, head.word.split())), parses
        name = next((word for word in reversed(words) if not self._is_english(word)), words[-1])
        return cost + self._cost_as_no_thing(name) - self._cost_as_modifier(name), parses

    def _modifier_cost(self, word: str) -> int:
        if self._lexicon.roles(word) & (Role.ENGLISH | Role.CUSTOM):
            return int((self._lexicon.cost(word) or 0) * _MODIFIER_SHARE)
        return self._cost_as_no_thing(word) - _UNKNOWN_MODIFIER_RELIEF

    def _no_thing_cost(self, word: str) -> int:
        roles = self._lexicon.roles(word)
        if roles & (Role.ENGLISH | Role.CUSTOM):
            return (self._lexicon.cost(word) or 0) - _TRUST_IN_A_NON_NOUN
        if roles or is_rare_word(word):
            return min(cost_as_new_word(word), _FOREIGN_WORD if roles else _RARE_WORD)
        is_a_doer = len(word) > 5 and word.endswith("er") and self._finder.verb(word[:-1] + "d")
        return min(cost_as_new_word(word), _NEW_DOER) if is_a_doer else cost_as_new_word(word)

    def _spellings(self, words: list[str], as_typed: _Option) -> list[Spelling]:
        """Each doubtful word put right by itself, and the phrase taken for one compound."""
        if len(words) == 1:
            return self._respellings(words[0])
        if not any(map(self._is_rare, words)):
            return []
        beam = [Spelling([], 0)]
        for place, word in enumerate(words):
            is_lost_head = place == len(words) - 1 and not self._finder.thing(word) and self._is_rare(word)
            is_lost_head &= not as_typed.parse.rest
            others = self._respellings(word) if is_lost_head or not self._is_english(word) else []
            # The order of the respellings is kept, since their edits alone leave out how common each is.
            choices = [*others[: _BEAM - 1], Spelling([word], 0)]
            beam = [Spelling(a.words + b.words, a.edits + b.edits) for a in beam for b in choices][:_BEAM]
        found = [spelling for spelling in beam if spelling.edits]
        if len(words) <= 3:
            to_beat = min(as_typed.cost, _WORST_COMPOUND) - _COMPOUND_LEAD
            for word, edits, _ in self._speller.suggest("".join(words), to_beat=to_beat):
                if entry := self._finder.thing(word):
                    found.append(Spelling([word], edits + _MISSING_SPACE * (" " not in entry.word) // 3))
        return found

    def _is_english_word(self, word: str) -> bool:
        return bool(self._lexicon.roles(word) & (Role.ENGLISH | Role.CUSTOM) or self._finder.thing(word))

    def _is_rare_word(self, word: str) -> bool:
        return not self._is_english(word) or (self._lexicon.cost(word) or 0) >= _RARE

    def _respell_word(self, word: str) -> list[Spelling]:
        if word in grammar.HOMOPHONES:
            return [Spelling([grammar.HOMOPHONES[word]], _HOMOPHONE)]
        is_adjective = self._lexicon.roles(word) & Role.ADJECTIVE
        if is_adjective and (word.endswith("ed") or (self._lexicon.cost(word) or 0) <= _COMMON_ADJECTIVE):
            return []  # "sad" is not a typo of "sand"
        bare = word.strip("0123456789")
        if bare != word:
            return [Spelling([bare], 10), *self._respellings(bare)] if len(bare) > 2 else []
        to_beat = self._cost_as_no_thing(word)
        found = [
            (total, Spelling([other], edits))
            for other, edits, total in self._speller.suggest(word, to_beat=to_beat)
        ]
        if not self._is_english(word):
            for cut in range(3, min(len(word) - 2, 15)):
                left = word[:cut]
                if self._may_lead(left) and (right := self._finder.thing(word[cut:])):
                    total = _MISSING_SPACE + self._cost_as_modifier(left) + right.cost
                    found.append((total, Spelling([left, word[cut:]], _MISSING_SPACE)))
        return [spelling for _, spelling in sorted(found)]

    def _may_lead_a_name(self, word: str) -> bool:
        if self._lexicon.roles(word) & Role.EVERYDAY or word in grammar.DESCRIPTIVE:
            return True
        # A short word is too often part of another: "endcap" is not "end cap".
        return len(word) > 3 and not self._is_rare_word(word) and word not in grammar.OPENERS

    def _reading(self, phrase: str, options: list[_Option]) -> Reading:
        best = options[0]
        kept = self._senses_of(best) if len(options) == 1 else self._blend(options)
        head, respelled = best.parse.head, " ".join(best.spelling.words)
        if head is None:
            if respelled in grammar.NON_ANSWERS or (
                not self._is_english(phrase) and all(map(is_keyboard_mash, phrase.split()))
            ):
                return Reading(phrase, Match.NO_ANSWER)
            return Reading(phrase, Match.UNKNOWN, kept, best.cost, phrase)
        if head.roles & Role.CUSTOM and not best.spelling.edits:
            match = Match.CUSTOM
        elif best.spelling.edits and not any(o.parse.head == head and not o.spelling.edits for o in options):
            match = Match.RESPELLED
        else:
            match = Match.WHOLE if best.parse.is_whole else Match.HEAD
        if best.spelling.edits:
            phrase = head.word if best.parse.is_whole and not head.plural else respelled
        return Reading(phrase, match, kept, best.cost, head.word, " ".join(best.parse.modifiers), head.plural)

    def _blend(self, options: list[_Option]) -> Slots:
        chances: dict[int, float] = {}
        for option in options:
            if (behind := option.cost - options[0].cost) <= WORST_PENALTY:
                for entity, penalty in self._senses_of(option):
                    chances[entity] = chances.get(entity, 0) + chance(behind + penalty)
        return ranked(chances)

    def _senses_of(self, option: _Option) -> Slots:
        head, modifiers, _, _, rest = option.parse
        if head is None or not (modifiers or rest or option.kinds):
            return self._senses(head.word if head else "", NO_CLUES)
        modifier = modifiers[-1] if modifiers and modifiers[-1] not in _NO_CLUE else ""
        context = []
        for word in (*rest, *modifiers[:-1]):
            if word not in _NO_CLUE and (thing := self._finder.thing(word)):
                context.append(thing.word)
        return self._senses(head.word, Clues(modifier, tuple(context[:_MOST_CONTEXT]), option.kinds))


def read_code(label: Label, ontology: Ontology) -> Reading:
    """A synset's name or id means that synset. Any other code means nothing by itself."""
    entity = ontology.synset(label.items[0]) if label.items else -1
    if entity < 0:
        return Reading(label.phrase, Match.CODE, ((NO_ENTITY, 0),), head=label.phrase)
    name = word_key(ontology.entities["name"][entity])
    return Reading(label.phrase, Match.CUSTOM, ((entity, 0),), head=name)


def _with_guess(reading: Reading, guess: int) -> Reading:
    """A guess leads if the string could well mean it, and by so little that context can overturn it."""
    penalties = dict(reading.candidates)
    if guess < 0 or penalties.get(guess, WORST_PENALTY) > _PLAUSIBLE:
        return reading
    rival = min((penalty for entity, penalty in reading.candidates if entity != guess), default=WORST_PENALTY)
    penalties[guess] = min(penalties[guess], rival - _GUESS_LEAD)
    return reading._replace(candidates=ranked({entity: chance(own) for entity, own in penalties.items()}))


def _is_no_answer(phrase: str, items: tuple[str, ...] = (), *, is_noun: bool = False) -> bool:
    if phrase in grammar.NON_ANSWERS or not (is_noun or phrase.strip("0123456789 ")):
        return True
    if (is_noun and " " in phrase) or not grammar.REFUSAL.search(phrase) or grammar.GUESS.search(phrase):
        return False
    return all(map(_is_no_answer, items))


def _is_modifier(item: str, label: Label) -> bool:
    """Whether an item before the last only describes a later one, or places it: a large, orange chair."""
    words = [word for word in item.split() if word not in grammar.OPENERS]
    if label.form == Form.SLASHED or not words or words == ["orange"]:
        return False
    if words[-1] in grammar.LOCATIVES or words[-1] in grammar.SIDES:
        return True
    is_material = words[-1] in grammar.MATERIALS and label.form == Form.PAIR and " " in label.items[-1]
    return is_material or words[-1] in grammar.DESCRIPTIVE


def _in_part(parse: Parse) -> Parse:
    return parse._replace(is_whole=False)


class PaperReader:
    """NV 3.2 as written: respell, match the whole string or its head, and keep every depictable sense."""

    def __init__(self, ontology: Ontology, finder: HeadFinder, speller: Speller) -> None:
        self._lexicon = ontology.lexicon
        self._finder = finder
        self._speller = speller

    def read(self, label: Label) -> Reading:
        typed = label.phrase.split()[:_MOST_WORDS]
        if not typed:
            return Reading("", Match.NO_ANSWER)
        words = typed if self._finder.thing(label.phrase) else [self._corrected(word) for word in typed]
        phrase = " ".join(words)
        whole = self._finder.thing(phrase)
        parse = None if whole else next((parse for parse in self._finder.parse(words) if parse.head), None)
        head = parse.head if parse else whole
        if head is None:
            return Reading(label.phrase, Match.UNKNOWN, head=label.phrase)
        match = Match.RESPELLED if words != typed else Match.WHOLE if whole else Match.HEAD
        modifiers = " ".join(parse.modifiers) if parse else ""
        candidates = tuple((entity, 0) for entity in sorted(head.entities))
        return Reading(phrase, match, candidates, head.cost, head.word, modifiers, head.plural)

    def _corrected(self, word: str) -> str:
        if self._lexicon.roles(word) & Role.ENGLISH or self._finder.thing(word):
            return word
        to_beat = cost_as_new_word(word)
        return next(
            (s.word for s in self._speller.suggest(word, to_beat=to_beat) if s.total <= to_beat), word
        )
