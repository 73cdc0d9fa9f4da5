"""The closed classes of English words that shape a typed name, as `word_key` spells them."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(word.strip() for word in text.split(","))


NON_ANSWERS = _words(
    """dont know, do not know, i dont know, i do not know, dunno, idk, dk, no idea, i have no idea, no clue,
    not sure, im not sure, i am not sure, unsure, unknown, unknown object, unknown item, unknown thing,
    not known, unclear, not clear, unidentified, unidentifiable, unrecognizable, unrecognisable, undefined,
    cant tell, cannot tell, i cant tell, can not tell, cant see, cannot see, i cant see, cant say,
    cant identify, cannot identify, not visible, hard to tell, hard to say, too blurry, too dark, too small,
    blurry, nothing, nothing here, none, no, nope, nil, n a, na, not applicable, no answer, no object,
    no image, no name, skip, skipped, other, something, whatever, who knows, what, what is this, yes, ok,
    test, x, xx, xxx, tbd,
    and, or, the, this, that, it, of, misc, qwerty, no se, je ne sais pas, keine ahnung, non so, nao sei"""
)

# A longer answer that says this is no answer either, unless it goes on to guess or names a sign.
REFUSAL = re.compile(
    r"^(?:i |im |i am )?"
    r"(?:no|not|nothing|none|cant|cannot|can not|unable|dont|do not|skip|wrong|same|ditto|idk)\b"
    r"|\b(?:dont know|do not know|no idea|no clue|cant (?:tell|see)|not load(?:ed|ing)?|see above)\b"
)
GUESS = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|but|like|think|guess)\b|\b(?:sign|symbol|sticker)s?$"
)

# Words that say how sure the annotator is, or how many there are, before the name itself.
OPENERS = _words(
    """a, an, the, this, that, these, those, some, maybe, perhaps, possibly, probably, likely, i, think,
    guess, believe, it, its, is, are, there, looks, look, seems, appears, like, might, could, may, be, to,
    either, sure, but, one, two, three, four, five, six, several, many, few, my, his, her, their,
    another"""
)

PREPOSITIONS = _words(
    """of, in, on, at, with, without, for, from, to, by, near, under, over, above, below, behind, beside,
    inside, outside, next, between, against, around, along, across, through, into, onto, atop, underneath,
    w, that, which, who, is, are, has, made, but, not"""
)

# Before "of", these leave the thing itself to what follows: a slice of pizza is pizza.
PORTIONS = _words(
    """part, piece, slice, bit, chunk, portion, section, half, pair, set, group, bunch, pile, stack, row,
    line, lot, couple, collection, assortment, variety, kind, sort, type, breed, patch, clump, cluster,
    heap, bundle, roll, sheet, strip, loaf, head, ear, bar, cube, scoop, serving, dollop, sprig, blade,
    body, area, layer, wedge, clove, stalk, stick, fragment, segment, bale, drop, pool, tuft, strand, lock,
    slab, herd, flock"""
)
# After the thing, these leave it a candidate: a pizza slice is a slice, or pizza.
TRAILING_PORTIONS = _words(
    "part, piece, slice, bit, chunk, portion, section, half, set, group, pile, stack, area"
)

DESCRIPTIVE = _words(
    """black, white, red, green, blue, yellow, brown, grey, gray, pink, purple, orange, tan, silver, gold,
    golden, beige, dark, big, small, little, large, tall, short, long, old, young, new, round, open, wet,
    empty"""
)

# Before "of", these name a place on the thing, and mostly stand for it: the side of a building.
PLACES = _words("side, front, back, rear, top, bottom, edge, corner, end, middle, inside, outside")

# What a person or an animal does, though each is also a plural noun.
ACTIONS = _words(
    """sits, stands, sleeps, walks, runs, flies, smiles, eats, plays, jumps, swims, rides, holds, looks, lies,
    lays, wears, rests, waits, throws, catches, hits, leans"""
)

# Words that are typed for one that sounds the same. Only context takes them so.
HOMOPHONES = dict(
    pair.split(">")
    for pair in _words(
        """desert>dessert, plain>plane, flour>flower, stake>steak, pair>pear,
        hare>hair, tale>tail, sale>sail, poll>pole, dear>deer, bare>bear, beech>beach,
        beat>beet, meet>meat, pedal>petal, peddle>pedal,
        plumb>plum, rein>rain, see>sea, son>sun, stare>stair,
        stationary>stationery, suite>suit, tee>tea,
        waste>waist, yoke>yolk, serial>cereal, mousse>moose, muscle>mussel, hoarse>horse,
        break>brake, isle>aisle, alter>altar, canon>cannon, chilly>chili, fur>fir, hanger>hangar,
        heal>heel, leak>leek, ore>oar, palette>pallet, peak>beak,
        row>roe, sealing>ceiling, symbol>cymbal, tow>toe, weal>wheel, whine>wine"""
    )
)

# Notes that follow a name and are no part of it: "car occluded", "window left".
AFTERTHOUGHTS = DESCRIPTIVE - {"orange"} | _words(
    """left, right, occluded, crop, cropped, partial, closed, maybe, probably, perhaps, possibly, i, think,
    guess, thing, thingy, something, etc"""
)

PERSON, ANIMAL = 18, 5  # kinds of entity, by WordNet's numbers
