import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys_core.cases.batch import Cases
from recsys_core.cases.events import Events
from recsys_core.cases.loading import load_vocabulary
from recsys_core.cases.ragged import Ragged

lists_of_lists = st.lists(st.lists(st.integers(0, 9), max_size=6), min_size=1, max_size=6)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def as_lists(ragged):
    return [ragged[at].tolist() for at in range(len(ragged))]


@quick
@given(lists_of_lists)
def test_ragged_agrees_with_lists(lists):
    ragged = Ragged.from_lists(lists)
    assert as_lists(ragged.tail(2)) == [each[-2:] for each in lists]
    odd = ragged.keep(ragged.flat()[1] % 2 == 1)
    assert as_lists(odd) == [[v for v in each if v % 2] for each in lists]
    width = max(1, *map(len, lists))
    assert ragged.padded(left=True).tolist() == [[-1] * (width - len(e)) + e for e in lists]
    assert ragged.marks(5).toarray().tolist() == [[v in e for v in range(5)] for e in lists]


@quick
@given(lists=lists_of_lists)
def test_sessions_are_counted_back_by_their_first_event(shop, lists):
    events = Events.typed(load_vocabulary(shop.reader), [{"item": "i0"}] * 10)
    events.session[:] = np.arange(10) // 2
    expected = []
    for rows in lists:
        latest_first = list(dict.fromkeys(row // 2 for row in rows))[::-1]
        expected += [latest_first.index(row // 2) for row in rows]
    assert Cases.of(events, Ragged.from_lists(lists)).sessions_back().tolist() == expected
