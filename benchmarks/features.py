"""Each feature as a command and as a Python call, in an order in which they can all be run."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from string import Formatter
from typing import NamedTuple

from logs import someone

from recsys_core import Who, Workspace
from recsys_core.explain.edits import Edit

BASE, MODEL = "popular", "item-knn"
OWN_MODEL = f"{Path(__file__).parents[1] / 'examples' / 'function_model.py'}:score"
_ITEM_GROUPS = ("seller", "brand")


@dataclass(frozen=True)
class Subject:
    """What the features are asked about. A field is None if the log has no such thing."""

    scratch: Path
    case: int
    user: str | None
    item: str
    attribute: str | None
    item_group: str | None
    arm: str | None
    other_arm: str | None

    @property
    def who(self) -> Who:
        return Who(case=self.case)


class Feature(NamedTuple):
    name: str
    flags: str  # may name the fields of a `Subject`
    call: Callable[[Workspace, Subject], object]
    needs: str = "case"  # a field that the flags do not name

    def applies(self, subject: Subject) -> bool:
        named = [field for _, field, *_ in Formatter().parse(self.flags) if field]
        return all(getattr(subject, field) is not None for field in (self.needs, *named))


def subject_of(workspace: Workspace, scratch: Path) -> Subject:
    who, reader = someone(workspace), workspace.reader
    groups = {name for (name,) in reader.rows("SELECT DISTINCT feature FROM item_features")}
    arms = sorted(set(workspace.ready_models()) - {BASE, MODEL}) or [None, None]
    return Subject(
        scratch,
        who.case,
        workspace.case(who).user_id,
        workspace.recommend(who, [MODEL], 30).lists["item"].iloc[-1],
        "age" if workspace.summary().attributes else None,
        next((name for name in _ITEM_GROUPS if name in groups), None),
        *arms,
    )


_ONE, _CASE = f"--model {MODEL}", "--case {case}"
FEATURES = [
    Feature("models", "", lambda w, s: w.models()),
    Feature("evaluate", "", lambda w, s: w.evaluate()),
    Feature("recommend", _CASE, lambda w, s: w.recommend(s.who)),
    Feature("explain", f"{_ONE} {_CASE}", lambda w, s: w.explain(s.who, MODEL)),
    Feature(
        "why-not", f"{_ONE} {_CASE} --item {{item}}", lambda w, s: w.why_not(s.who, MODEL, s.item)
    ),
    Feature("what-if", f"{_CASE} --remove 0", lambda w, s: w.what_if(s.who, Edit(remove=(0,)))),
    Feature("drivers", _ONE, lambda w, s: w.drivers(MODEL)),
    Feature("faithfulness", _ONE, lambda w, s: w.faithfulness(MODEL)),
    Feature("item", "{item}", lambda w, s: w.item(s.item)),
    Feature("exposure", "--by {item_group}", lambda w, s: w.item_exposure(s.item_group)),
    Feature("compare", f"{BASE} {MODEL}", lambda w, s: w.compare_models(BASE, MODEL)),
    Feature(
        "compare, of arms", "{arm} {other_arm}", lambda w, s: w.compare_models(s.arm, s.other_arm)
    ),
    Feature("weak-spots", MODEL, lambda w, s: w.weak_spots(MODEL)),
    Feature("trend", "--by {attribute}", lambda w, s: w.trend(by=s.attribute)),
    Feature("audit", "--by {attribute} --save a", lambda w, s: w.audit(by=s.attribute, save="a")),
    Feature("audit, against it", "--by {attribute} --against a", lambda w, s: w.audit(against="a")),
    Feature("positions", "--model {arm}", lambda w, s: w.positions(s.arm)),
    Feature("off-policy", "--model {arm}", lambda w, s: w.off_policy(model=s.arm)),
    Feature(
        "cases",
        "--out {scratch}/cases.parquet",
        lambda w, s: w.export_cases(s.scratch / "c.parquet"),
    ),
    Feature(
        "export",
        f"{_ONE} --out {{scratch}}/lists.csv",
        lambda w, s: w.export_submission(s.scratch / "l.csv", model=MODEL),
    ),
    Feature("map", _ONE, lambda w, s: w.map(MODEL)),
    Feature("reorder", _ONE, lambda w, s: w.reorder(MODEL), needs="arm"),
    Feature("rerank", f"{_ONE} --by {{item_group}}", lambda w, s: w.rerank(MODEL, s.item_group)),
    Feature("backtest", f"--models {BASE}", lambda w, s: w.backtest([BASE])),
    Feature(
        "mitigate", f"--model {BASE} --by {{attribute}}", lambda w, s: w.mitigate(BASE, s.attribute)
    ),
    Feature(
        "add-model",
        f"latest --python {OWN_MODEL} --training-data-only",
        lambda w, s: w.add_model("latest", python=OWN_MODEL, training_data_only=True),
    ),
    Feature("remove-model", "latest", lambda w, s: w.remove_model("latest")),
    Feature("forget", "--yes --user {user}", lambda w, s: w.forget(s.user)),
]
