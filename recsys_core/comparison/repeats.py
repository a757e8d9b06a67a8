"""The share of each list that is in its case's history already."""

from itertools import pairwise
from math import ceil

import numpy as np

from recsys_core.arrays import Array
from recsys_core.cases.loading import covered, sql_among
from recsys_core.metrics.listed import Block, list_means
from recsys_core.metrics.lists import EVENTS_AT_ONCE
from recsys_core.metrics.per_case import CaseValues, by_case, model_cases
from recsys_core.store.reader import Reader


def repeat_shares(reader: Reader, model: str, k: int) -> CaseValues:
    cases = model_cases(reader, model)
    starts, stops = (
        by_case(reader, f"SELECT case_no, {end} AS code FROM cases", cases.numbers, np.int64)
        for end in ("start", "stop")
    )

    def is_repeat(block: Block) -> Array:
        return _is_repeat(reader, block, starts[block.places], stops[block.places])

    return CaseValues.of(cases, list_means(reader, model, k, is_repeat))


def _is_repeat(reader: Reader, block: Block, starts: Array, stops: Array) -> Array:
    """By listed item: whether its first event from the history's start comes before the stop."""
    span, lengths = stops.max() + 1, block.listed.lengths
    keys = block.listed.items.astype(np.int64) * span  # a key is an item, and below it an event
    firsts, lasts = keys + starts.repeat(lengths), keys + stops.repeat(lengths)
    rows = np.append(0, np.cumsum(lengths, dtype=np.int64))
    found, parts = np.zeros(len(keys), bool), ceil((stops - starts).sum() / EVENTS_AT_ONCE)
    for low, high in pairwise(np.unique(np.linspace(0, len(starts), parts + 1, dtype=int))):
        among, wanted = sql_among("event", covered(starts[low:high], stops[low:high]))
        query = f"""SELECT item::BIGINT * {span} + event AS key FROM log WHERE {among}
                    AND person BETWEEN {block.people[low]} AND {block.people[high - 1]}"""
        met = np.sort(reader.columns(query, wanted=wanted)["key"])
        own = slice(rows[low], rows[high])
        following = np.append(met, lasts.max(initial=0))[np.searchsorted(met, firsts[own])]
        found[own] = following < lasts[own]
    return found
