"""Pages that are asked for at once are drawn in turn.

Python shares one processor among their threads, so side by side they would all finish last.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock, Timer

AT_ONCE = 3  # so that one can be drawn while others wait for the database or a model
TURN_SECONDS = 0.25  # a slower page goes on, but holds up nobody

_joining = Lock()
_latest: deque[Event] = deque(maxlen=AT_ONCE)


@contextmanager
def in_turn() -> Iterator[None]:
    over = Event()
    with _joining:
        ahead = _latest[0] if len(_latest) == AT_ONCE else None
        _latest.append(over)
    if ahead:
        ahead.wait()
    timer = Timer(TURN_SECONDS, over.set)
    try:
        timer.start()
        yield
    finally:
        timer.cancel()
        over.set()
