from app import preparing
from recsys_core.api.comparing import natural_pair
from recsys_core.store.reader import Reader


def test_a_prepared_page_sums_nothing(insurer, monkeypatch):
    preparing.prepare_pages(insurer)
    monkeypatch.delattr(Reader, "columns")
    best = insurer.evaluate()["model"][0]
    ((attribute, group),) = preparing.first_group(insurer, best)
    assert len(insurer.weak_spots(best, rounded=True).groups)
    assert len(insurer.adjusted_gaps(best, attribute, group, rounded=True))
    assert len(insurer.exposure(best, attribute, rounded=True).groups)
    assert len(insurer.extreme_items(best))
    assert len(insurer.item_exposure(None, best, across="week", rounded=True).crossed)
    pair = natural_pair(insurer)
    whole, brief = (
        insurer.compare_models(*pair, details=each).details for each in (True, "groups")
    )
    assert len(whole.lists) and brief.lists.empty and brief.gaps.equals(whole.gaps)


def test_preparing_ends_when_the_workspace_changes(insurer, monkeypatch):
    done = []
    steps = [lambda: insurer.save_bands("age", [45]), lambda: done.append("outdated")]
    monkeypatch.setattr(preparing, "_steps", lambda opened: steps)
    preparing.prepare_pages(insurer)
    assert insurer.audit_attributes()["age"].edges == (45,) and not done
