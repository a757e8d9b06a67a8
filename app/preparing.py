"""What each page first shows, worked out ahead of the visitor, since a large log takes seconds.

Results go to the workspace's cache, where a page finds them, or waits for one that is under way.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from app.context import cached
from app.views.explanation_parts.overall import usual_view
from recsys_core import Workspace
from recsys_core.api.audit_display import confirmed_gaps
from recsys_core.api.comparing import natural_pair
from recsys_core.api.items import crossings, item_attributes
from recsys_core.api.trends import usual_period, watched_models
from recsys_core.errors import ReclensError

Step = Callable[[], object]


def prepare_pages(opened: Workspace) -> None:
    """Until the workspace changes. An error is the page's to report, if a visitor asks the same."""
    with suppress(ReclensError):
        version = opened.version()
        for step in _steps(opened):
            if opened.version() != version:
                return
            with suppress(ReclensError):
                step()


def _steps(opened: Workspace) -> Iterator[Step]:
    """In the order of the pages, and what lies deepest in them last."""
    best = opened.evaluate(lists=False)["model"][0]
    card = opened.model_card(best)
    if "new_histories" in card.offers and not card.spec.runs_user_code:
        drivers, view = cached(Workspace.drivers, opened), usual_view(opened)
        yield partial(cached(Workspace.top_items, opened), best)
        yield partial(drivers, best, by=view, item=None, numbers=None)
    if every := usual_period(opened):
        yield partial(opened.trend, watched_models(opened), every=every, rounded=True)
    for attribute, group in first_group(opened, best):
        yield partial(opened.gap_items, best, attribute, group, rounded=True)
        yield partial(opened.adjusted_gaps, best, attribute, group, rounded=True)
        yield partial(opened.proxy_check, attribute, group, best, rounded=True)
        yield partial(opened.exposure, best, attribute, rounded=True)
    yield partial(cached(Workspace.extreme_items, opened), best, k=opened.cutoff(None))
    across = next(iter(crossings(opened)), None)
    yield partial(opened.item_exposure, item_attributes(opened)[0], best, across=across)
    yield opened.evaluate
    yield partial(opened.weak_spots, best)
    if pair := natural_pair(opened):
        yield partial(opened.compare_models, *pair, details="groups")
    yield cached(Workspace.data_check, opened)
    if pair:
        yield partial(opened.compare_models, *pair)


def first_group(opened: Workspace, model: str) -> list[tuple[str, str]]:
    """The attribute and group that Fairness starts on, if there is one."""
    if not opened.default_attributes():
        return []
    groups = opened.audit(model, rounded=True).groups.dropna(subset="others")
    first = groups[groups["attribute"].isin(groups["attribute"][:1])].sort_values("gap_high")
    likely = gaps if len(gaps := confirmed_gaps(groups)) else first
    return [(row.attribute, row.group) for row in likely.head(1).itertuples()]
