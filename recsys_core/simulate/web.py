"""Web sessions of the demo insurer: a few telling actions among routine ones."""

from collections.abc import Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

from recsys_core.simulate.products import Product


class Action(NamedTuple):
    section: str
    object: str | None
    item_id: str | None
    action: str


# Two pages opened in separate sessions. Only their order tells the two products apart.
ORDER_ACROSS_SESSIONS = {
    "house": ("Moving guide", "Mortgage letter"),
    "contents": ("Mortgage letter", "Moving guide"),
    "travel": ("Holiday planner", "Cover abroad"),
    "holiday-home": ("Cover abroad", "Holiday planner"),
}

# Steps after a product's page, with their weights for a buyer and for an idle browser. Buyers
# check the price and go on to a quote; browsers start a quote, see the price and leave.
_FUNNELS: tuple[tuple[tuple[str, ...], float, float], ...] = (
    (("view price", "start quote"), 34, 5),
    (("view price", "start quote", "add to basket"), 8, 1),
    (("start quote", "view price"), 5, 36),
    (("view price",), 18, 16),
    (("view terms",), 20, 17),
    ((), 15, 25),
)
_STEPS, _BUYER_WEIGHTS, _BROWSER_WEIGHTS = zip(*_FUNNELS, strict=True)

_ACCOUNT_SERVICES = (
    "Payment method", "Invoices", "Contact details", "Messages", "Documents", "Consents",
    "Household", "Discounts",
)  # fmt: skip
_HELP_PAGES = ("Opening hours", "Contact us", "Payment help", "Common questions", "About us")
_ROUTINE = {
    Action("My account", None, None, "view"): 17.0,
    Action("My account", None, None, "start login"): 11.0,
    Action("Information", None, None, "view"): 4.0,
    Action("Shop", None, None, "view"): 2.5,
    Action("Claims", None, None, "view"): 0.7,
    Action("Claims", "Claim form", None, "start claim"): 0.35,
    Action("Claims", "Claim form", None, "fill in"): 0.15,
    **{Action("Information", page, None, "view"): 1.9 for page in _HELP_PAGES},
    **{
        Action("My account", service, None, action): weight
        for service in _ACCOUNT_SERVICES
        for action, weight in (
            ("view", 2.9), ("start change", 3.1), ("fill in", 0.55), ("complete", 0.12),
        )
    },
}  # fmt: skip
_ROUTINE_ACTIONS = tuple(_ROUTINE)
_ROUTINE_CUMULATIVE = tuple(accumulate(_ROUTINE.values()))
_REVISIT = 0.22


def product_visit(rng: Random, product: Product, *, buying: bool) -> list[Action]:
    """A look at one product in the shop."""
    steps = rng.choices(_STEPS, _BUYER_WEIGHTS if buying else _BROWSER_WEIGHTS)[0]
    return [Action("Shop", None, product.item_id, action) for action in ("view", *steps)]


def page_visit(page: str) -> list[Action]:
    return [Action("Information", page, None, "view")]


def session(rng: Random, visits: Sequence[list[Action]]) -> list[Action]:
    """The visits, each kept whole, among routine actions and returns to pages already seen."""
    routine = min(2 + int(rng.gammavariate(0.7, 9.3)), 40)
    drawn = rng.choices(_ROUTINE_ACTIONS, cum_weights=_ROUTINE_CUMULATIVE, k=routine + (not visits))
    blocks = [[action] for action in drawn] + list(visits)
    rng.shuffle(blocks)
    actions = [action for block in blocks for action in block]
    # Every telling page is as likely to be reopened as any other, so a repeat adds nothing.
    for visit in visits:
        while rng.random() < _REVISIT:
            after = actions.index(visit[0]) + len(visit)
            actions.insert(rng.randint(after, len(actions)), visit[0])
    return actions
