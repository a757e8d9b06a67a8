"""A model's top lists and targets as blocks of arrays, which are read once and summed in many ways.

Cases, people and items are numbered densely, so a join is a look-up, and a sum needs no hashing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil

import numpy as np
from scipy.sparse import csr_array, vstack

from recsys_core.arrays import Array
from recsys_core.cases.loading import load_vocabulary
from recsys_core.cases.ordering import order_by
from recsys_core.cases.ragged import run_starts
from recsys_core.memory import batch_bytes
from recsys_core.metrics.per_case import model_cases
from recsys_core.stats.numbering import places_in
from recsys_core.store.reader import Reader

ROWS_PER_BLOCK, ROWS_PER_READ = 250_000, 2_000_000
BYTES_PER_ROW = 20  # while the lists are put in order


@dataclass(frozen=True)
class Rows:
    """Some cases' items, end to end, in the narrowest types."""

    lengths: Array  # by case
    items: Array
    ranks: Array  # 0 for a target that is not in the top

    @classmethod
    def of(cls, ranks: csr_array) -> "Rows":
        columns = np.diff(ranks.indptr), ranks.indices, ranks.data
        return cls(*(each.astype(np.min_scalar_type(each.max(initial=0))) for each in columns))

    def matrix(self, width: int) -> csr_array:
        ends = np.append(np.int32(0), np.cumsum(self.lengths, dtype=np.int32))
        return csr_array((self.ranks, self.items.astype(np.int32), ends), (len(ends) - 1, width))


@dataclass(frozen=True)
class Block:
    """All the cases of some people, person by person."""

    places: Array  # in `model_cases`
    people: Array
    listed: Rows
    chosen: Rows


@dataclass(frozen=True)
class Units:
    """A unit is one person's cases in one group. A matrix holds ranks, and may repeat a cell."""

    groups: Array
    listed: csr_array  # [unit, item]
    chosen: csr_array


def place_weights(ranks: Array) -> Array:
    """What each of these places counts for as exposure."""
    return np.asarray((1 / np.log2(2 + np.arange(int(ranks.max(initial=1))))).take(ranks - 1))


def list_blocks(reader: Reader, model: str, k: int) -> Iterator[Block]:
    """Lists that do not fit in memory together are read for a share of the people at a time."""
    served = reader.model_table(model, "served")
    query = f"SELECT coalesce(sum(least(listed, {int(k)})), 0) FROM {served}"
    rows = reader.remember(query, lambda: int(reader.rows(query)[0][0]))
    shares = ceil(rows * BYTES_PER_ROW / batch_bytes()) or 1
    for share in range(shares):
        read = partial(_read_blocks, reader, model, int(k), rows, share, shares)
        yield from reader.remember(("list blocks", served, k, share, shares), read)


def tally(
    reader: Reader, model: str, k: int, codes: Array, count: int, what: str = "places"
) -> Array:
    """[group, item]: its `places`, `exposure` or `choices`. `codes` is by case, and -1 for none."""
    width, is_weighted = len(load_vocabulary(reader).items), what == "exposure"
    table = np.zeros((count + 1) * width, float if is_weighted else np.int32)
    for block in list_blocks(reader, model, k):
        rows = block.chosen if what == "choices" else block.listed
        cells = np.repeat((codes[block.places].astype(np.int64) + 1) * width, rows.lengths)
        cells += rows.items
        np.add.at(table, cells, place_weights(rows.ranks) if is_weighted else np.int32(1))
    return table.reshape(count + 1, width)[1:]


def list_means(reader: Reader, model: str, k: int, values: Callable[[Block], Array]) -> Array:
    """By case: the mean of the `values` of its listed items, and NaN if it has none."""
    means = np.full(len(model_cases(reader, model).numbers), np.nan)
    for block in list_blocks(reader, model, k):
        has_list = block.listed.lengths > 0
        lengths = block.listed.lengths[has_list].astype(np.int64)
        sums = np.add.reduceat(values(block), np.cumsum(lengths) - lengths, dtype=float)
        means[block.places[has_list]] = sums / lengths
    return means


def unit_blocks(reader: Reader, model: str, k: int, codes: Array | None) -> Iterator[Units]:
    """What each person was shown and chose, within each group of `codes`, which is by case."""
    width = len(load_vocabulary(reader).items)
    for block in list_blocks(reader, model, k):
        people, sides = block.people, [block.listed.matrix(width), block.chosen.matrix(width)]
        groups = np.zeros(len(people), np.int16) if codes is None else codes[block.places]
        if (run_starts(groups) > run_starts(people)).any():  # someone is in several
            order = np.argsort(groups, kind="stable")
            people, groups, sides = people[order], groups[order], [each[order] for each in sides]
        starts = np.flatnonzero(run_starts(groups, people))
        yield Units(groups[starts], *(_merged(each, starts) for each in sides))


def _merged(rows: csr_array, starts: Array) -> csr_array:
    ends = np.append(rows.indptr[starts], rows.indptr[-1])
    return csr_array((rows.data, rows.indices, ends), (len(starts), rows.shape[1]))


def _read_blocks(
    reader: Reader, model: str, k: int, rows: int, share: int, shares: int
) -> list[Block]:
    cases = model_cases(reader, model)
    is_own, each_case = cases.people % shares == share, rows // max(len(cases.people), 1) + 1
    if not len(places := np.flatnonzero(is_own).astype(np.int32)):
        return []
    lists, ranks = (reader.model_table(model, table) for table in ("lists", "ranks"))
    sides = [
        _read(reader, query, cases.numbers, is_own, ceil(ROWS_PER_READ / each_case))
        for query in (
            f"SELECT case_no, item, rank FROM {lists} WHERE rank <= {k}",
            f"SELECT case_no, item, if(rank <= {k}, rank, 0) AS rank FROM {ranks}",
        )
    ]
    places = places[order_by(cases.people[places])]
    people = cases.people[places]
    firsts = np.flatnonzero(run_starts(people))
    cuts = firsts[run_starts(firsts * each_case // ROWS_PER_BLOCK)][1:]
    return [
        Block(own, whose, *(Rows.of(each[own]) for each in sides))
        for own, whose in zip(np.split(places, cuts), np.split(people, cuts), strict=True)
    ]


def _read(reader: Reader, query: str, numbers: Array, is_own: Array, at_once: int) -> csr_array:
    """[case, item]: the query's `rank`. A case that is not marked gets an empty row."""
    width, parts = len(load_vocabulary(reader).items), []
    for start, stop in pairwise([*range(0, len(numbers), at_once), len(numbers)]):
        rows = reader.columns(
            f"""FROM ({query}) WHERE item >= 0 AND item < {width}
                AND case_no BETWEEN {numbers[start]} AND {numbers[stop - 1]}"""
        )
        if (rows["case_no"][1:] < rows["case_no"][:-1]).any():
            order = np.argsort(rows["case_no"], kind="stable")  # quick on a few sorted runs
            rows = {name: column[order] for name, column in rows.items()}
        firsts = np.flatnonzero(run_starts(rows["case_no"]))
        lengths = np.zeros(stop - start + 1, np.int32)  # after a leading 0
        at = places_in(numbers[start:stop], rows["case_no"][firsts])
        lengths[at + 1] = np.diff(firsts, append=len(rows["case_no"]))
        if not is_own[start:stop].all():
            kept = np.repeat(is_own[start:stop], lengths[1:])
            rows = {name: column[kept] for name, column in rows.items()}
            lengths[1:] *= is_own[start:stop]
        ranks = rows["rank"].astype(np.min_scalar_type(rows["rank"].max(initial=0)))
        arrays = ranks, rows["item"], np.cumsum(lengths, dtype=np.int32)
        parts.append(csr_array(arrays, (stop - start, width)))
    return vstack(parts, format="csr")
