"""The meaning of a vertex across the corpus, for the marks that their own image left open."""

from natvocab.disambiguate.model import Model
from natvocab.disambiguate.tables import ONE, Evidence, Meaning, Reason, Sums

_PRIOR_WEIGHT = 2 * ONE  # as much as two marks with telling context
_LEAST_SUPPORT = 1.5 * ONE  # more than one object can give
_LEAST_SHARE = 0.5


def resolve(vertices: dict[int, Sums], model: Model) -> dict[int, Meaning]:
    return {vertex: _meaning(sums, model) for vertex, sums in vertices.items()}


def _meaning(sums: Sums, model: Model) -> Meaning:
    prior, seen = sums[Evidence.PRIOR], sums[Evidence.SENSE]
    scale = _PRIOR_WEIGHT / max(sum(prior.values()), 1)
    weights = dict(seen)
    for entity, weight in prior.items():
        weights[entity] = weights.get(entity, 0) + round(weight * scale)
    if "" in weights:
        # Slips vary, so the more often a string comes back, the likelier it is a word of its own.
        weights[""] = round(weights[""] * max(sum(sums[Evidence.MATCH].values()), 1) ** 0.5)
    entity = max(weights, key=weights.__getitem__, default="")
    if not entity:
        return _discovered(sums[Evidence.SUPPORT])
    match = int(next(iter(sums[Evidence.MATCH]), 0))
    confidence = model.confidence(weights[entity] / sum(weights.values()), match)
    is_usual = sum(seen.values()) < ONE / 2 and prior.get(entity) == max(prior.values(), default=0)
    return Meaning(entity, confidence, Reason.USUAL_SENSE if is_usual else Reason.CORPUS)


def _discovered(support: dict[str, int]) -> Meaning:
    """An unknown word means what others call its objects, if they agree on several (NV 3.5)."""
    entity = max(filter(None, support), key=support.__getitem__, default="")
    total = sum(support.values())
    if not entity or support[entity] < max(_LEAST_SUPPORT, _LEAST_SHARE * total):
        return Meaning("", 0.0, Reason.UNKNOWN_WORD)
    # It may name a kind or a brand of that thing, so agreement never makes it certain.
    return Meaning(entity, round(0.85 * support[entity] / (total + ONE), 3), Reason.DISCOVERED)
