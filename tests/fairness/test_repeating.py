"""An audit against a saved one."""

import json
import re

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from benchmarks.audit_simulation import Scenario, changes, two_audits
from recsys_core import Workspace
from recsys_core.errors import InputError
from tests import planted

APRIL = "2024-04-01"


def quarter(start, rates, users=3000, seed=0):
    """Two requests a user. `rates` are those of teams a and b; the teams' users take turns."""
    rng, user = np.random.default_rng(seed), np.tile(np.arange(users), 2)
    luck = np.random.default_rng(99).uniform(-0.15, 0.15, users)[user]
    return pd.DataFrame(
        {
            "user_id": [f"user-{each}" for each in user],
            "case_id": [f"{start}-{at}" for at in range(len(user))],
            "time": pd.Timestamp(start) + pd.to_timedelta(np.arange(len(user)), "min"),
            "item_id": "x",
            "rank": 1,
            "clicked": (rng.random(len(user)) < np.array(rates)[user % 2] + luck).astype(int),
        }
    )


def people(users=3000):
    number = np.arange(users)
    return pd.DataFrame(
        {
            "user_id": [f"user-{each}" for each in number],
            "team": np.where(number % 2, "b", "a"),
            "income": number // 2,
        }
    )


@pytest.fixture
def saved(tmp_path):
    """`saved(rates)`: a workspace with a first quarter, and its audit as q1."""

    def build(rates, users=3000, **settings):
        workspace = Workspace(tmp_path / "logged")
        first = quarter("2024-01-01", rates, users)
        workspace.import_data(impressions=first, users=people(users))
        workspace.audit(save="q1", **{"by": "team"} | settings)
        return workspace

    return build


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ((0.6, 0.4), (0.6, 0.58), "narrowed"),
        ((0.6, 0.6), (0.6, 0.4), "widened"),
        ((0.6, 0.4), (0.7, 0.5), "no_material_change"),
        ((0.6, 0.4), (0.4, 0.6), "inconclusive"),  # it has turned round, and is as wide
    ],
)
def test_a_planted_change_gets_its_verdict(tmp_path, before, after, verdict):
    cases = pd.concat([quarter("2024-01-01", before), quarter(APRIL, after, seed=1)])
    workspace = Workspace(tmp_path)
    workspace.import_data(impressions=cases, users=people())
    workspace.audit(save="q1", by="team", until=APRIL, margin=0.2)
    repeat = workspace.audit(against="q1", since=APRIL).repeat
    assert list(repeat.changes["verdict"]) == [verdict] * 2
    assert not repeat.departures

    cases = cases.merge(people()).assign(later=lambda rows: 1 * (rows["time"] >= APRIL))
    fit = smf.ols("clicked ~ team * later", cases).fit(
        cov_type="cluster", cov_kwds={"groups": pd.factorize(cases["user_id"])[0]}
    )
    row = repeat.changes.set_index("group").loc["b"]
    assert row["change"] == pytest.approx(fit.params["team[T.b]:later"])
    assert [row["low"], row["high"]] == pytest.approx(
        fit.conf_int().loc["team[T.b]:later"], abs=5e-4
    )


def test_settings_are_repeated_and_departures_listed(saved):
    workspace = saved((0.6, 0.4), 300, by=["team", "income"], k=1, reference={"team": "a"})
    first = workspace.audit(against="q1")
    assert set(first.repeat.changes["verdict"]) == {"no_material_change"}
    workspace.import_data(
        impressions=quarter(APRIL, (0.6, 0.4), 600), users=people(600), append=True
    )
    workspace.save_bands("income", [100])
    again = workspace.audit(against="q1", save="q2")
    assert (again.settings, again.repeat.departures) == (first.settings, [])
    later = workspace.audit(against="q1", since=APRIL)
    pd.testing.assert_frame_equal(again.repeat.changes, later.repeat.changes)
    assert "overlap" not in " ".join(again.repeat.notes)
    assert "overlap" in " ".join(workspace.audit(against="q1", since="2024-01-01").repeat.notes)
    assert workspace.saved_audits()["fixed"].nunique() == 1

    other = workspace.audit(against="q1", k=5, margin=0.5, by="income", bands={"income": [9]})
    assert len(other.repeat.departures) == 4
    assert "The margin was 5%, and is 50%." in other.repeat.departures
    pd.testing.assert_frame_equal(other.repeat.changes, again.repeat.changes)


def test_later_cases_of_a_fitted_model_do_not_move_an_audit_of_shown_lists(tmp_path):
    events = planted.chain_events()
    events["time"] = pd.Timestamp(APRIL) + pd.to_timedelta(np.arange(len(events)), "min")
    with Workspace(tmp_path) as workspace:
        shown = quarter("2024-01-01", (0.6, 0.4), 300)
        workspace.import_data(events=events, impressions=shown, users=people(300))
        planted.fit(workspace, "popular")
        first = workspace.audit(save="q1", by="team")
        again = workspace.audit(against="q1")
    pd.testing.assert_frame_equal(again.groups, first.groups)
    assert list(again.repeat.changes["change"]) == [0, 0]


def test_a_name_is_taken_only_when_asked(saved):
    workspace = saved((0.6, 0.4), 100)
    workspace.audit(save="q1", by="team")
    with pytest.raises(InputError, match="Another audit was saved as 'q1'"):
        workspace.audit(save="q1", by="team", k=1)
    workspace.audit(save="q1", by="team", k=1, replace=True)
    assert workspace.audit(against="q1").settings.k == 1
    workspace.delete_audit("q1")
    with pytest.raises(InputError, match="No audit is saved as 'q1'"):
        workspace.audit(against="q1")


def test_it_outlasts_a_new_import_and_forgets_a_person_who_is_only_there(saved):
    workspace, first = saved((0.6, 0.4), 300), quarter("2024-01-01", (0.6, 0.4), 300)
    stay = people(300)[10:]
    workspace.import_data(impressions=first.merge(stay[["user_id"]]), users=stay, replace=True)
    row = workspace.audit(against="q1").repeat.changes.iloc[0]
    assert row["high"] - row["low"] < 0.06  # it would be 0.23 for other people
    workspace.forget("user-4")
    for file in workspace.folder.rglob("audit-*/*.duckdb"):
        with duckdb.connect(file, read_only=True) as db:
            assert not db.execute("FROM totals WHERE user_id = 'user-4'").fetchall()
    repeat = workspace.audit(against="q1").repeat
    assert list(repeat.changes["earlier_users"]) == [149, 150]
    assert "erased" in " ".join(repeat.notes)


def test_having_an_outcome_is_compared_too(saved):
    workspace = saved((0.6, 0.3), metric="hr")
    workspace.import_data(impressions=quarter(APRIL, (0.6, 0.6), seed=1), append=True)
    repeat = workspace.audit(against="q1", since=APRIL).repeat
    assert set(repeat.outcome_changes["verdict"]) == {"narrowed"}
    assert set(repeat.changes["change"]) == {0}


def test_the_command_is_exact_and_its_report_rounded(saved, reclens, tmp_path):
    workspace, report = saved((0.6, 0.3), 603), tmp_path / "audit.html"
    workspace.import_data(impressions=quarter(APRIL, (0.6, 0.6), 603, seed=1), append=True)
    flags = "--against", "q1", "--from", APRIL, "--margin", "10%", "--save", "<q2>"
    found = reclens("audit", workspace.folder, *flags, "--report", report, "--json").json
    page = report.read_text("utf-8")
    shown = json.loads(re.search(r'id="figures">(.*?)</script>', page)[1])["changes"][0]
    exact = found["changes"][0]
    assert (exact["users"], shown["users"], shown["p"]) == (302, 300, None)
    assert shown["change"] == pytest.approx(shown["gap"] - shown["earlier_gap"]) != exact["change"]
    assert shown["verdict"] == exact["verdict"] == "narrowed"
    for words in ("were fixed on", "The margin was 5%, and is 10%.", "--against q1"):
        assert words in page
    assert "<q2>" not in workspace.audit_report(against="<q2>")


@pytest.mark.parametrize("later", ["same people", "more cases"])
def test_a_steady_gap_seldom_alarms(later):
    rng, scenario = np.random.default_rng(0), Scenario(users=600, age_gap=0.1)
    tables = [changes(*two_audits(rng, scenario, later)) for _ in range(30)]
    assert sum((table["p_adjusted"] < 0.05).any() for table in tables) <= 4
    rows = pd.concat(tables)
    assert 0.92 < ((rows["low"] <= 0) & (rows["high"] >= 0)).mean() < 0.995
