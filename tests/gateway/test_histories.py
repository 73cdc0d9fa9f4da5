"""Files, exports and a connection give what `build` gives on all of them, in any order and grouping."""

# ruff: noqa: F811  (the fixture is imported)

import random
import re
from collections import defaultdict
from itertools import count

import pytest

from natvocab import InputError
from natvocab.formats import read_marks
from tests.platforms.conftest import save  # noqa: F401
from tests.platforms.histories import annotation, classifications, cvat_export, short, task
from tests.seeds import seeds

WORDS = ("dog", "cat", "fox", "cow", "pug", "hen", "kite", "bench")


def label_studio_states(rng):
    """A project's tasks after each of some creations, edits, deletions and moves."""
    tasks, changed, states = {1: {}, 2: {}, 3: {}}, dict.fromkeys((1, 2, 3), 0), []
    for minute in range(1, 9):
        number, other = rng.sample(sorted(tasks), 2)
        held, words = tasks[number], rng.sample(WORDS, rng.randint(1, 2))
        event = rng.choice(("create", "edit", "delete", "move")) if held else "create"
        if event == "create":
            held[minute] = annotation(minute, *words, by=rng.randint(1, 2))
        else:
            old = held.pop(rng.choice(sorted(held)))
            if event != "delete":
                home = other if event == "move" else number
                tasks[home][old["id"]] = annotation(old["id"], *words, by=old["completed_by"], updated=minute)
                changed[home] = minute
        changed[number] = minute
        states.append([task(one, *tasks[one].values(), updated=changed[one]) for one in tasks])
    return [state for state in states if any(one["annotations"] for one in state)]


def tables(rng):
    """Some share a person's image, and some number their marks alike."""
    places = count(1)
    for _ in range(rng.randint(1, 3)):
        has_ids = rng.random() < 0.4
        rows = (
            f"{f'p{row}' * has_ids},{rng.choice('ab')}.jpg,{rng.choice(('ann', 'bob', 'eve'))},"
            f"{rng.choice(WORDS)},0.{next(places):02},0.5"
            for row in range(rng.randint(1, 4))
        )
        yield "\n".join(["id,image,annotator,text,x,y", *rows])


def other_exports(rng):
    for workflow in (1, 2):
        made = [(10 * workflow + n, rng.choice((7, 8)), rng.choice(WORDS)) for n in range(3)]
        yield from (classifications(*made[:end], workflow=workflow) for end in rng.sample((1, 2, 3), 2))
    for dumped in (1, 2):
        frames = (rng.sample(WORDS, rng.randint(least, 2)) for least in (1, 0))
        yield cvat_export(*frames, dumped=dumped, assignee="cy")


def by_person(marks):
    """Each annotator's marks, but not their name, which a dataset may store as a pseudonym."""
    people = defaultdict(list)
    for annotator, *mark in marks:
        people[annotator].append(mark)
    return sorted(map(sorted, people.values()))


def held(client):
    stored = ((one, mark) for one in client.submissions() for mark in one.marks)
    return by_person((one.annotator, one.image, mark.text, mark.x, mark.y) for one, mark in stored)


def send_or_add(client, paths):
    """Gives the files that were stored. A refusal names its cause and changes nothing."""
    for add in (False, True):
        before = held(client), client.status().position
        try:
            client.send_files(paths, add=add)
        except InputError as error:
            assert re.search("give other ids|is also in" + "|add=True to keep both" * (not add), str(error))
            assert (held(client), client.status().position) == before
        else:
            return paths
    return []


@seeds(12, quick=2)
@pytest.mark.slow
def test_any_order_and_grouping_gives_what_build_gives(seed, gateway, label_studio, client, rig, save):
    rng = random.Random(seed)
    states = label_studio_states(rng)
    exports = [
        [row for one in state for row in short(one)] or state if rng.random() < 0.3 else state
        for state in rng.sample(states, 3)
    ]
    contents = [*exports, *tables(rng), *rng.sample(list(other_exports(rng)), 3)]
    paths = [save(content, f"file-{number}") for number, content in enumerate(contents)]
    waiting = paths + rng.sample(paths, 2)
    rng.shuffle(waiting)
    connects_at, stored = rng.randint(0, len(waiting)) if seed % 2 else -1, set()

    while waiting or connects_at >= 0:
        if len(waiting) <= connects_at:
            label_studio.tasks, connects_at = states[-1], -1
            gateway.run("connect", "label-studio", label_studio.url, "--project", 1)
            stored.add(save(states[-1], "the-project-now"))
        group = list({waiting.pop(): None for _ in range(min(rng.randint(1, 3), len(waiting)))})
        stored.update(send_or_add(client, group) if group else ())

    built = read_marks(sorted(stored)).marks
    assert held(client) == by_person(built.select("annotator", "image", "text", "x", "y").rows())
    rig.settle()
    assert client.snapshot().result().points["id"].n_unique() == len(built)
