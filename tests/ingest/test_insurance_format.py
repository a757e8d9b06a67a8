"""The authors' session files are not public, so these files are written in their layout."""

import pytest

from recsys_core import Workspace
from recsys_core.cases.loading import load_cases
from recsys_core.errors import InputError
from tests import planted

SESSIONS = "event_id,session_id,action_time,action_section,action_object,action_type\n"
FILES = {
    "purchase_events_train": """event_id,user_id,event_time,valid,item_id
1,10,2020-01-05 12:00:00,0,item_1
1,10,2020-01-05 12:00:00,0,item_2
2,10,2020-01-07 12:00:00,0,item_2
3,11,2020-02-01 12:00:00,1,item_3
""",
    "purchase_events_test": """event_id,user_id,event_time,item_id
4,12,2020-03-01 12:00:00,item_3
""",
    "sessions_train": SESSIONS
    + """1,100,2020-01-04 09:00:00,e_commerce,item_1,click
1,100,2020-01-04 09:01:00,personal_account,,start
2,101,2020-01-06 09:00:00,information_2,service_4,click
2,100,2020-01-04 09:00:00,e_commerce,item_1,click
2,100,2020-01-04 09:01:00,personal_account,,start
3,102,2020-01-31 09:00:00,e_commerce,item_3,click
9,109,2020-01-31 09:00:00,e_commerce,item_3,click
""",
    "sessions_test": SESSIONS + "4,103,2020-02-29 09:00:00,claims_reporting,service_4,act\n",
    "filter_test": "event_id,item_id\n4,item_3\n",
}


def imported(folder, cleaning=None, **changes):
    (folder / "files").mkdir()
    for name, text in (FILES | changes).items():
        if text:
            (folder / "files" / f"{name}.csv").write_text(text)
    workspace = Workspace(folder / "workspace")
    workspace.import_data(format="insurance", path=folder / "files", cleaning=cleaning)
    return workspace


@pytest.mark.parametrize("cleaning", [None, {"drop_repeats": True}])
def test_cases_have_the_authors_sessions_baskets_and_split(tmp_path, cleaning):
    workspace = imported(tmp_path, cleaning)
    summary, cases = workspace.summary(), load_cases(workspace.reader, range(4))
    assert (summary.train_cases, summary.validation_cases, summary.test_cases) == (2, 1, 1)
    assert cases.history.lengths.tolist() == [2, 3, 1, 1]
    assert cases.targets.lengths.tolist() == [2, 1, 1, 1]
    second, terms = cases.events.take(cases.history[1]), cases.vocabulary.terms
    assert terms["item"].decode(second.item).tolist() == ["item_1", None, None]
    assert terms["object"].decode(second.object).tolist() == [None, None, "service_4"]
    assert any("1 row of no purchase event" in note.text for note in summary.notes)


@pytest.mark.parametrize(("filter_test", "hit_rate"), [(FILES["filter_test"], 1), (None, 0)])
def test_the_filter_decides_what_may_be_recommended(tmp_path, filter_test, hit_rate):
    workspace = imported(tmp_path, filter_test=filter_test, sessions_train=None, sessions_test=None)
    planted.fit(workspace, "popular")
    assert workspace.evaluate(1)["hr"].tolist() == [hit_rate]


def test_purchases_without_user_or_time_follow_their_sessions(tmp_path):
    workspace = imported(
        tmp_path,
        purchase_events_train="event_id,valid,item_id\n1,0,item_1\n2,0,item_2\n3,1,item_3\n",
        purchase_events_test="event_id,item_id\n4,item_3\n",
    )
    assert load_cases(workspace.reader, range(4)).history.lengths.tolist() == [2, 3, 1, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"purchase_events_test": None}, "has no purchase_events_test"),
        ({"sessions_test": "event_id,session_id\n4,1\n"}, "has no column action_time"),
        (
            {"purchase_events_test": FILES["purchase_events_test"].replace("\n4,", "\n1,")},
            "event_id 1 is in more than one",
        ),
    ],
)
def test_a_wrong_folder_names_the_cause(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, **changes)
