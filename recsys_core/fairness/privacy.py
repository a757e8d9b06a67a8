"""Which figures stay hidden, so that no subtraction gives those of a few people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys_core.cases.ragged import Array
from recsys_core.fairness.groups import Grouping

SMALLEST_GROUP = 11
# A group of up to this many times the minimum may be hidden to cover for a smaller one. To hide a
# larger one could hide a real gap.
COVER_SIZE = 3


@dataclass(frozen=True)
class Suppression:
    kept: Array  # by case: whether it counts anywhere in the audit
    hidden: list[Array]  # by attribute, then group. An empty group is not hidden.
    left_out: list[str]  # the attributes whose hidden groups are not kept


def suppress(people: Array, groupings: Sequence[Grouping], smallest: int) -> Suppression:
    """Hide every group of under `smallest` users, and see that they cannot be worked out.

    Any attribute's groups add up to the total, so another's hidden groups can be had together.
    They must therefore hold `smallest` users too. Where they do not, the next smallest group is
    hidden with them or, if that is large, their cases are left out of the whole audit.
    """
    kept = np.ones(len(people), dtype=bool)
    hidden = [np.zeros(len(each.labels), dtype=bool) for each in groupings]
    left_out: list[str] = []
    at = 0
    while at < len(groupings):
        grouping, hide = groupings[at], hidden[at]
        codes, persons = grouping.codes[kept], people[kept].astype(np.int64)
        users = np.bincount(pd.unique(persons * len(hide) + codes) % len(hide), minlength=len(hide))
        hide |= (users > 0) & (users < smallest)
        at += 1
        if not 0 < len(pd.unique(persons[hide[codes]])) < smallest:
            continue
        others = np.flatnonzero((~hide & (users > 0))[:-1])
        if len(others) > 2 and users[others].min() < COVER_SIZE * smallest:
            hide[others[users[others].argmin()]] = True
        else:
            kept &= ~hide[grouping.codes]
            left_out.append(grouping.name)
            at = 0  # the other attributes' groups have shrunk
    return Suppression(kept, hidden, list(dict.fromkeys(left_out)))


def cover_table(users: Array, hidden: Array, secret: Array, worth: Array, smallest: int) -> Array:
    """`hidden`, and as many more cells of a table as it takes to protect the `secret` ones.

    Sums along any axis count as public. No secret cell may follow from them, nor may a line's
    hidden cells that hold a secret add up to under `smallest` users. The cells of least `worth`
    are given up first. `users` has the table's shape; the other arrays are flat.
    """
    cells = np.flatnonzero(users.ravel() > 0)
    places = np.array(np.unravel_index(cells, users.shape))
    sizes, is_secret, costs = users.ravel()[cells], secret[cells], worth[cells]
    is_hidden = hidden[cells] | is_secret
    lines = np.concatenate([_lines(places, users.shape, axis) for axis in range(users.ndim)])
    lines = lines[lines @ sizes >= smallest]
    while not is_hidden.all():
        exposed = _exposed(lines, sizes, is_hidden, is_secret, smallest)
        if not exposed.any():
            break
        choices = ~is_hidden & lines[exposed].any(axis=0)
        choices = np.flatnonzero(choices if choices.any() else ~is_hidden)
        is_hidden[choices[costs[choices].argmin()]] = True
    covered = hidden.copy()
    covered[cells] = is_hidden
    return covered


def _lines(places: Array, shape: tuple[int, ...], axis: int) -> Array:
    """[line, cell]: the cells that each sum along `axis` covers."""
    line = np.ravel_multi_index(tuple(places * (np.arange(len(shape)) != axis)[:, None]), shape)
    return np.asarray(np.unique(line)[:, None] == line)


def _exposed(lines: Array, sizes: Array, hidden: Array, secret: Array, smallest: int) -> Array:
    """By line: whether a secret in it can be worked out."""
    thin = (lines @ secret) & (lines @ (sizes * hidden) < smallest)
    if thin.any() or not (secret.any() and len(lines)):
        return np.asarray(thin)
    # A cell follows from the sums if it lies in the space that they span.
    sums = lines[:, hidden].astype(float)
    solved = (sums * (np.linalg.pinv(sums @ sums.T, 1e-9, hermitian=True) @ sums)).sum(axis=0)
    return np.asarray(lines[:, hidden] @ ((solved > 1 - 1e-6) & secret[hidden]))
