from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from app import turns


def test_few_pages_are_drawn_at_once_and_a_failed_one_gives_up_its_turn(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 60)
    together, drawing, seen = Barrier(turns.AT_ONCE, timeout=30), set(), []

    def draw(visitor):
        with pytest.raises(ZeroDivisionError), turns.in_turn():
            drawing.add(visitor)
            together.wait()
            seen.append(len(drawing))
            drawing.remove(visitor)
            raise ZeroDivisionError

    with ThreadPoolExecutor(4 * turns.AT_ONCE) as visitors:
        list(visitors.map(draw, range(4 * turns.AT_ONCE)))
    assert max(seen) == turns.AT_ONCE


def test_slow_pages_hold_up_nobody(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0.01)
    everyone = Barrier(10, timeout=30)

    def draw(visitor):
        with turns.in_turn():
            return everyone.wait()

    with ThreadPoolExecutor(10) as visitors:
        assert sorted(visitors.map(draw, range(10))) == list(range(10))
