"""One customer's life with the demo insurer: needs, the contacts they cause, and purchases."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate
from random import Random
from typing import Literal, NamedTuple

from recsys_core.simulate import calls, web
from recsys_core.simulate.products import BY_ID, COMPANIONS, HELD_BEFORE, PRODUCTS, Product

FIRST_DAY = date(2024, 1, 1)
DAYS = 730
NOISY_FROM_AGE = 60
# The chance that a telling web action is about some other product than the one needed.
STRAY, STRAY_WHEN_OLDER = 0.10, 0.50

Channel = Literal["web", "call"]


class Contact(NamedTuple):
    """A web session or a call. `day` counts from FIRST_DAY."""

    day: float
    steps: list[web.Action] | list[str]


class Purchase(NamedTuple):
    day: float
    item_ids: list[str]


@dataclass(frozen=True)
class _Need:
    rng: Random
    basket: list[Product]
    choices: list[Product]
    appeal: list[float]
    stray: float

    def anything(self) -> Product:
        return self.rng.choices(self.choices, self.appeal)[0]

    def as_shown_on_web(self) -> Product:
        return self.anything() if self.rng.random() < self.stray else self.rng.choice(self.basket)


def journey(rng: Random, age: int, income: float) -> Iterator[Contact | Purchase]:
    """Everything one customer does, oldest first."""
    owned = {item for item, chance in HELD_BEFORE.items() if rng.random() < chance}
    if owned:
        yield Purchase(-rng.uniform(60, 1500), sorted(owned))
    for channels, days, buys in _schedule(rng):
        month = (FIRST_DAY + timedelta(days[-1])).month
        choices = [p for p in PRODUCTS if p.requires is None or p.requires in owned]
        appeal = [p.appeal(age, income, month) * _room_for(p, owned) for p in choices]
        stray = STRAY_WHEN_OLDER if age >= NOISY_FROM_AGE else STRAY
        need = _Need(rng, _basket(rng, choices, appeal, owned), choices, appeal, stray)
        sessions = iter(_sessions(need, channels.count("web")))
        for channel, day in zip(channels, days, strict=False):
            yield Contact(day, next(sessions) if channel == "web" else _call(need))
        if buys:
            bought = [product.item_id for product in need.basket]
            owned.update(bought)
            yield Purchase(days[-1], bought)


def _room_for(product: Product, owned: set[str]) -> float:
    """A second car is common; a second of anything else is rare."""
    if product.item_id not in owned:
        return 1.0
    return 0.7 if product.item_id == "car" else 0.12


def _basket(
    rng: Random, choices: list[Product], appeal: list[float], owned: set[str]
) -> list[Product]:
    first = rng.choices(choices, appeal)[0]
    companion = COMPANIONS.get(first.item_id)
    if companion and companion not in owned and rng.random() < 0.3:
        return [first, BY_ID[companion]]
    return [first]


def _schedule(rng: Random) -> list[tuple[list[Channel], list[float], bool]]:
    """Per task: its contacts' channels, their days and then its last day, and whether it buys."""
    purchases = rng.choices((1, 2, 3, 4), (83, 14, 2.3, 0.7))[0]
    tasks = [(_channels(rng), True) for _ in range(purchases)]
    if rng.random() < 0.35:
        tasks.insert(rng.randrange(purchases), (["web"], False))
    schedule, day = [], 0.0
    for channels, buys in tasks:
        gaps = [0.12 + rng.lognormvariate(-0.25, 1.1) for _ in channels[1:]]
        decision = 0.12 + min(rng.lognormvariate(-0.7, 1.1), 6)
        days = list(accumulate([*gaps, decision], initial=day))
        schedule.append((channels, days, buys))
        day = days[-1] + min(rng.lognormvariate(math.log(45), 0.8), 160)
    start = rng.uniform(0, max(DAYS - days[-1], 0))
    return [(channels, [start + d for d in days], buys) for channels, days, buys in schedule]


def _channels(rng: Random) -> list[Channel]:
    on_web, on_phone = rng.choices(((1, 0), (0, 1), (1, 1)), (68, 13, 19))[0]
    channels: list[Channel] = []
    if on_web:
        channels += ["web"] * _at_least_one(rng, mean=2.2)
    if on_phone:
        channels += ["call"] * _at_least_one(rng, mean=1.38)
    rng.shuffle(channels)
    return channels


def _at_least_one(rng: Random, *, mean: float) -> int:
    count = 1
    while count < 10 and rng.random() > 1 / mean:
        count += 1
    return count


def _sessions(need: _Need, count: int) -> list[list[web.Action]]:
    rng = need.rng
    visits: list[list[list[web.Action]]] = [[] for _ in range(count)]
    for number, session in enumerate(visits, start=1):
        wanted = (
            need.as_shown_on_web() if rng.random() < (0.5 if number == count else 0.3) else None
        )
        if wanted:
            session.append(web.product_visit(rng, wanted, buying=True))
        if rng.random() < 0.4 and (other := need.anything()) is not wanted:
            session.append(web.product_visit(rng, other, buying=False))
        if rng.random() < 0.3:
            session.append(web.page_visit(need.as_shown_on_web().service))
    pages = web.ORDER_ACROSS_SESSIONS.get(need.as_shown_on_web().item_id)
    if pages and count > 1 and rng.random() < 0.7:
        for page, number in zip(pages, sorted(rng.sample(range(count), 2)), strict=True):
            visits[number].append(web.page_visit(page))
    return [web.session(rng, session) for session in visits]


def _call(need: _Need) -> list[str]:
    topics = [product for product in need.basket if need.rng.random() < 0.62]
    if need.rng.random() < 0.3:
        topics.append(need.anything())
    return calls.call(need.rng, topics)
