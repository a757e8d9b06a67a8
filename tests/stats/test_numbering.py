import numpy as np
import pandas as pd
import pytest

from recsys_core.stats.numbering import count_people, number, number_units, places_in


@pytest.mark.parametrize(("rows", "span"), [(0, 5), (1, 1), (500, 40), (500, 2000), (500, 2**30)])
def test_numbering_agrees_with_pandas(rows, span):
    rng = np.random.default_rng(0)
    people, cells = rng.integers(span, size=rows), rng.integers(4, size=rows)
    for found, expected in zip(number(people), pd.factorize(people), strict=True):
        assert list(found) == list(expected)

    unit, example = number_units(people, cells)
    pairs = list(zip(people, cells, strict=True))
    assert [pairs[at] for at in example[unit]] == pairs and len(example) == len(set(pairs))

    users = pd.Series(people).groupby(cells).nunique().reindex(range(4), fill_value=0)
    assert list(count_people(cells << 32 | people, 4)) == list(users)


def test_places_are_those_of_a_search():
    numbers = np.array([3, 4, 9, 12, 40], np.int32)
    assert list(places_in(numbers, np.array([12, 4, 9, 4]))) == [3, 1, 2, 1]
