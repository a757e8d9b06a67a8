"""A model's top lists as blocks of arrays, which are read once and summed in many ways.

Cases, people and items are numbered densely, so a join is a look-up, and a sum needs no hashing.
"""

from collections.abc import Iterator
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

ROWS_PER_BLOCK = 500_000
ROWS_PER_READ = 4_000_000
BYTES_PER_ROW = 20  # while the lists are put in order


@dataclass(frozen=True)
class Block:
    """All the cases of some people, person by person, with their listed items end to end."""

    places: Array  # by case: its place in `model_cases`
    lengths: Array  # by case
    items: Array
    ranks: Array

    def matrix(self, width: int) -> csr_array:
        """[case, item]: its rank."""
        ends = np.append(np.int32(0), np.cumsum(self.lengths, dtype=np.int32))
        return csr_array((self.ranks, self.items.astype(np.int32), ends), (len(self.places), width))


@dataclass(frozen=True)
class Units:
    """A unit is one person's cases in one group. A matrix holds ranks, and may repeat a cell."""

    groups: Array
    listed: csr_array  # [unit, item]
    chosen: csr_array  # [unit, item]; the rank is 0 where the item is below the top, or not listed


def place_weights(ranks: Array) -> Array:
    """What each of these places counts for as exposure."""
    return np.asarray((1 / np.log2(2 + np.arange(ranks.max(initial=1))))[ranks - 1])


def list_blocks(reader: Reader, model: str, k: int) -> Iterator[Block]:
    """Lists that do not fit in memory together are read for a share of the people at a time."""
    lists, served = (reader.model_table(model, table) for table in ("lists", "served"))
    query = f"SELECT coalesce(sum(least(listed, {int(k)})), 0) FROM {served}"
    rows = reader.remember(query, lambda: int(reader.rows(query)[0][0]))
    shares = ceil(rows * BYTES_PER_ROW / batch_bytes()) or 1
    for share in range(shares):
        read = partial(_read_blocks, reader, model, k, rows, share, shares)
        yield from reader.remember(("list blocks", lists, k, share, shares), read)


def tally(
    reader: Reader, model: str, k: int, codes: Array, count: int, *, weighted: bool = False
) -> Array:
    """[group, item]: its places, or its exposure. `codes` has each case's group, or -1 for none."""
    width = len(load_vocabulary(reader).items)
    table = np.zeros((count + 1) * width, float if weighted else np.int32)
    for block in list_blocks(reader, model, k):
        cells = np.repeat((codes[block.places].astype(np.int64) + 1) * width, block.lengths)
        cells += block.items
        np.add.at(table, cells, place_weights(block.ranks) if weighted else np.int32(1))
    return table.reshape(count + 1, width)[1:]


def list_means(reader: Reader, model: str, k: int, by_item: Array) -> Array:
    """By case: the mean of its listed items' values, and NaN if it has none."""
    means = np.full(len(model_cases(reader, model).numbers), np.nan)
    for block in list_blocks(reader, model, k):
        places, lengths = block.places[block.lengths > 0], block.lengths[block.lengths > 0]
        starts = np.cumsum(lengths, dtype=np.int64) - lengths
        means[places] = np.add.reduceat(by_item.take(block.items), starts) / lengths
    return means


def unit_blocks(reader: Reader, model: str, k: int, codes: Array | None) -> Iterator[Units]:
    """What each person was shown and chose, within each group of `codes`, which is by case."""
    cases, ranks = model_cases(reader, model), reader.model_table(model, "ranks")
    rows = f"(SELECT case_no, item, if(rank <= {int(k)}, rank, 0) AS rank FROM {ranks})"
    targets = reader.remember(rows, lambda: _read(reader, rows, cases.numbers, k, ROWS_PER_BLOCK))
    for block in list_blocks(reader, model, k):
        places, listed = block.places, block.matrix(targets.shape[1])
        groups = np.zeros(len(places), np.int16) if codes is None else codes[places]
        if not np.all((groups[1:] == groups[:-1]) | run_starts(cases.people[places])[1:]):
            order = np.argsort(groups, kind="stable")
            places, listed, groups = places[order], listed[order], groups[order]
        starts = np.flatnonzero(run_starts(groups, cases.people[places]))
        yield Units(groups[starts], _merged(listed, starts), _merged(targets[places], starts))


def _merged(rows: csr_array, starts: Array) -> csr_array:
    ends = np.append(rows.indptr[starts], rows.indptr[-1])
    return csr_array((rows.data, rows.indices, ends), (len(starts), rows.shape[1]))


def _read_blocks(
    reader: Reader, model: str, k: int, rows: int, share: int, shares: int
) -> list[Block]:
    cases = model_cases(reader, model)
    is_own = cases.people % shares == share
    if not len(places := np.flatnonzero(is_own).astype(np.int32)):
        return []
    top = f"(FROM {reader.model_table(model, 'lists')} WHERE rank <= {int(k)})"
    lists = _read(reader, top, cases.numbers, k, ROWS_PER_READ * len(is_own) // (rows + 1), is_own)
    places = places[order_by(cases.people[places])]
    firsts = np.flatnonzero(run_starts(cases.people[places]))
    nth = firsts * (lists.nnz / len(places) + 1) // ROWS_PER_BLOCK
    blocks = []
    for own in np.split(places, firsts[run_starts(nth)][1:]):
        some = lists[own]
        narrow = (
            each.astype(np.min_scalar_type(each.max(initial=0)))
            for each in (np.diff(some.indptr), some.indices)
        )
        blocks.append(Block(own, *narrow, ranks=some.data))
    return blocks


def _read(
    reader: Reader, table: str, numbers: Array, k: int, at_once: int, is_own: Array | None = None
) -> csr_array:
    """[case, item]: the `rank` in `table`, for the cases that are marked, or for all."""
    width, kind = len(load_vocabulary(reader).items), np.min_scalar_type(min(k, 2**31))
    parts = [csr_array((0, width), dtype=kind)]
    for start, stop in pairwise([*range(0, len(numbers), max(at_once, 1)), len(numbers)]):
        rows = reader.columns(
            f"""SELECT case_no, item, rank FROM {table} WHERE item >= 0 AND item < {width}
                AND case_no BETWEEN {numbers[start]} AND {numbers[stop - 1]}"""
        )
        if (rows["case_no"][1:] < rows["case_no"][:-1]).any():
            order = np.argsort(rows["case_no"], kind="stable")  # quick on a few sorted runs
            rows = {name: column[order] for name, column in rows.items()}
        firsts = np.flatnonzero(run_starts(rows["case_no"]))
        ends = np.zeros(stop - start + 1, np.int32)
        at = places_in(numbers[start:stop], rows["case_no"][firsts])
        ends[at + 1] = np.diff(firsts, append=len(rows["case_no"]))
        if is_own is not None and not is_own[start:stop].all():
            kept = np.repeat(is_own[start:stop], ends[1:])
            rows = {name: column[kept] for name, column in rows.items()}
            ends[1:] *= is_own[start:stop]
        arrays = rows["rank"].astype(kind), rows["item"], np.cumsum(ends, dtype=np.int32)
        parts.append(csr_array(arrays, (stop - start, width)))
    return vstack(parts, format="csr")
