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

DETERMINERS = _words("a, an, the, his, her, its, their, my, our, your, some, another, several, each, both")
SINGULAR = _words("a, an, one, another")
SEVERAL = _words("two, three, four, five, six, seven, eight, nine, ten, several, many, few, both, multiple")

# Words that say how sure the annotator is, or how many there are, before the name itself.
OPENERS = (
    DETERMINERS
    | SEVERAL
    | _words(
        """this, that, these, those, maybe, perhaps, possibly, probably, likely, i, we, you, think, guess,
    believe, see, it, is, are, was, were, there, theres, thats, here, heres, looks, look, seems, appears,
    like, might, could, may, be, to, either, sure, but, one, what, various"""
    )
)

LOCATIVES = _words(
    """in, on, at, near, under, over, above, below, behind, beside, inside, outside, between, against,
    around, along, across, through, into, onto, atop, underneath, beneath, among, amongst, amid, upon,
    within, alongside, from, toward, towards, next, beyond, during"""
)
# Words that end the phrase which names the subject.
PREPOSITIONS = LOCATIVES | _words(
    """of, with, without, for, to, by, w, that, thats, which, who, whos, whose, where, when, while, as,
    is, are, was, were, has, have, had, being, appears, seems, will, made, but, not, or, and,
    closest, nearest, farthest, furthest"""
)
# These end it only after a thing: a dog off its leash, but a take off ramp.
PARTICLES = _words("up, down, off, out, past, about, like, full, asleep, can")
# With an object after them, these are verbs whatever does them.
RELATIONS = _words("holding, containing, wearing, showing, depicting, surrounding, facing, touching, saying")
# The subject is what these are said to be: the object in the box is a toaster.
VAGUE = _words("object, thing, item, subject, answer, focus")
DIRECTIONS = _words("up, down, off, out, away")
PLURALS = _words("people, cattle, police, sheep, deer, fish, men, women, children")  # with no s
COPULAS = _words("is, are, was, were, see, stands, sits, lies")

# Before "of", or a word of SHOWING, these name the image and not what is in it.
PICTURES = _words(
    """photo, photograph, picture, pic, image, shot, snapshot, screenshot, closeup, up, view, scene, portrait,
    render, rendering, rendition, crop, video, footage, still, selfie, illustration, drawing, sketch"""
)
SHOWING = _words(
    "shows, showing, depicts, depicting, features, featuring, contains, containing, captures, displays"
)

# Before "of", these leave the thing itself to what follows: a slice of pizza is pizza.
PORTIONS = _words(
    """part, piece, slice, bit, chunk, portion, section, half, halves, pair, set, group, bunch, pile, stack,
    row, line, lot, couple, collection, assortment, variety, kind, sort, type, breed, patch, clump, cluster,
    heap, bundle, roll, sheet, strip, loaf, head, ear, bar, cube, scoop, serving, dollop, sprig, blade,
    body, area, layer, wedge, clove, stalk, stick, fragment, segment, bale, drop, pool, tuft, strand, lock,
    slab, herd, flock, number, dozen, plenty, array, series, school, swarm, fleet, pod, family, handful,
    bunches, patches, loaves, shard"""
)
# After a food, these stand for it: a pizza slice is pizza. After another thing they leave it a candidate.
TRAILING_PORTIONS = _words(
    """part, piece, slice, bit, chunk, portion, section, half, halves, set, group, pile, stack, area,
    wedge, cube, segment, bunch, shard, fragment, herd, strip"""
)
PLANT_PORTIONS = _words("head, ear, stalk, sprig")  # these do so only after a food that is no animal

COLOURS = _words(
    """black, white, red, green, blue, yellow, brown, grey, gray, pink, purple, orange, tan, silver, gold,
    golden, beige, maroon, navy, teal, violet, turquoise"""
)
DESCRIPTIVE = COLOURS | _words(
    "dark, big, small, little, large, tall, short, long, old, young, new, round, open, wet, empty"
)
# Alone, these descriptions name a thing too.
ALSO_THINGS = _words("orange, silver, gold, violet")
SHADES = _words("light, pale, bright, deep, very")

MATERIALS = _words(
    """wood, wooden, metal, metallic, steel, iron, brass, copper, bronze, silver, gold, chrome, aluminum,
    aluminium, tin, plastic, rubber, glass, paper, cardboard, leather, wool, woolen, woollen, cotton, silk,
    denim, nylon, velvet, lace, canvas, cloth, fabric, fleece, suede, straw, wicker, stone, marble, brick,
    concrete, ceramic, porcelain, clay, foam, vinyl, wire"""
)

# Before "of", these name a place on the thing, and mostly stand for it: the side of a building.
PLACES = _words("side, front, back, rear, top, bottom, edge, corner, end, middle, inside, outside")
# A run of POSITIONS with one of SIDES says where a thing is in the image: bowl top right corner.
SIDES = _words("left, right, middle, leftmost, rightmost, foreground, background")
POSITIONS = SIDES | PLACES | _words("upper, lower, far, center, centre, most, first, second, third, last")

# Numbers, colours and states that are nouns too, or that end like a word for a kind.
STATES = _words(
    """single, double, half, whole, full, part, partial, cream, color, colour, rainbow, giant, mini, medium,
    square, flat, plain, clean, cut, broken, frozen, fallen, hidden, torn, worn, lit, cold, hot, dry, fresh,
    dead, still, blank, main, other, same, vertical, horizontal, central, normal, typical, identical,
    individual, hanging, standing, sitting, lying, moving, flying, floating, burning, glowing, passing,
    leaning, missing, waiting, speeding, landing, running, rolling, falling, turning, spinning, shining,
    blinking, flashing, approaching, oncoming, parked"""
)
# Adjectives that tell a kind, as those that end like surgical and electric do. Others only describe.
CLASSIFYING = (MATERIALS - COLOURS) | _words(
    """clear, disposable, reusable, portable, wireless, cordless, inflatable, military, solar, stuffed,
    stainless, corrugated, canned, bottled, potted"""
)

# What a thing does, by the verb's plain form, though most are nouns too.
ACTIONS = _words(
    """sit, stand, sleep, walk, run, fly, smile, eat, play, jump, swim, ride, hold, look, lie, lay, wear,
    rest, wait, throw, catch, hit, lean, bark, cry, stop, land, take, turn, drink, cook, pull, push, hang,
    drive, float, perch, graze, swing, climb, carry, cross, pass, move, fall, race, pose, read, talk, work,
    kick, surf, skate, ski, dance, stare, hide, roll, sail, tow, lift, feed, watch, chase, dive, nap, yawn,
    laugh, point, reach, leap, soar, travel, go, use, cut, serve, show, sniff, lick, bite, stretch,
    shine, flow, rise, wave, ring, curve, burn, park, bloom, grow, glow, blow, crash, break, melt, spill,
    drip, reflect, fill, span, surround, contain, approach, enter, leave, arrive, speed, slide, spin, bend,
    wind, rush, gather, hover, glide, crawl, crouch, kneel, hug, kiss, shake, dig, chew, peek, prepare"""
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
    guess, thing, thingy, something, etc, stuff, ml, kg, oz, cm, mm"""
)

# After an animal, these are such notes too: lion female.
SEX_AND_AGE = _words("male, female, adult, juvenile, baby")

PERSON, ANIMAL, PLANT, ARTIFACT, FOOD, SUBSTANCE = 18, 5, 20, 6, 13, 27  # kinds, by WordNet's numbers

# Before a slash, these say where the next name belongs: kitchen/knife.
HEADINGS = _words(
    """kitchen, bathroom, bedroom, office, garden, home, house, street, room, electronics, appliance, tool,
    furniture, food, clothing, accessory, vehicle, animal, toy, object, equipment, image, sport, label, class,
    category, name, answer, photo, picture, supply, product, part"""
)
