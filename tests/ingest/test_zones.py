from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from recsys_core import Who, Workspace
from recsys_core.dimensions.definitions import BUILT_IN
from recsys_core.errors import InputError
from tests import planted

LONDON = "Europe/London"


def log(*times):
    return "user_id,item_id,time\n" + "".join(f'1,a,"{time}"\n' for time in times)


@pytest.mark.parametrize(
    "written",
    [
        "2024-07-01 12:00 BST",
        "2024-07-01 12:00:00 bst",
        "2024-07-01 12:00",
        "2024-07-01T12:00:00",
        "1 Jul 2024 12:00 PM BST",
        "202407011200",
        "2024-07-01 11:00:00 UTC",
        "2024-07-01T11:00:00Z",
        "2024-07-01 11:00 GMT",
        "2024-07-01 13:00+02:00",
        "2024-07-01 13:00:00 GMT+2",
        "2024-07-01 07:00:00 America/New_York",
        "2024-07-01T13:00+02:00[Europe/Paris]",
        "1719831600",
    ],
)
def test_noon_in_london(read, written):
    assert read(events=log(written), time_zone=LONDON).events("time") == [datetime(2024, 7, 1, 11)]


@pytest.mark.parametrize("form", [None, "%Y-%m-%d %H:%M %Z"])
def test_an_abbreviation_needs_its_zone(read, form):
    events = log("2024-10-27 01:30 BST", "2024-10-27 01:30 GMT")
    with pytest.raises(InputError, match=r"row 2.* BST, which stands for several.*`time_zone=`"):
        read(events=events, date_format=form)
    with pytest.raises(InputError, match="BST, which is no time of America/Chicago"):
        read(events=events, date_format=form, time_zone="America/Chicago")
    times = read(events=events, date_format=form, time_zone=LONDON).events("time")
    assert times == [datetime(2024, 10, 27, 0, 30), datetime(2024, 10, 27, 1, 30)]


@pytest.mark.parametrize("zone", [LONDON, "Australia/Lord_Howe", "America/Sao_Paulo"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M %Z", "%Y-%m-%d %X%z"])
def test_a_year_of_local_times_agrees_with_zoneinfo(read, zone, form):
    moments = [datetime(2024, 1, 1, 21, tzinfo=UTC) + timedelta(days=n) for n in range(0, 366, 5)]
    written = [moment.astimezone(ZoneInfo(zone)).strftime(form) for moment in moments]
    times = read(events=log(*written), time_zone=zone).events("time")
    assert times == [moment.replace(tzinfo=None) for moment in moments]


def test_offsets_that_change_with_the_season(read):
    events = log("2024-01-01 12:00:00+00", "2024-07-01 12:00:00+01")
    assert read(events=events).events("hour(time)") == [12, 11]


def test_a_birthday_has_no_zone(read):
    users = "user_id,birth_date\n1,1990-07-01\n"
    assert read(users=users, time_zone="Asia/Tokyo").rows("SELECT day(birth_date) FROM users") == [
        (1,)
    ]


def test_the_zone_decides_weeks_and_the_test_period(tmp_path):
    times = pd.date_range("2024-06-28", "2024-07-02", freq="30min")  # UTC; 1 July is a Monday
    events = pd.DataFrame({"user_id": [n // 2 for n in range(len(times))], "time": times})
    events["item_id"] = [f"i{n % 5}" for n in range(len(times))]
    options = {"time_zone": "asia/tokyo", "file_time_zone": "UTC", "test_from": "2024-07-01"}
    workspace = Workspace(tmp_path / "ws")
    summary = workspace.import_data(events=events, **options)
    assert summary.time_zone == "Asia/Tokyo"
    assert summary.test_from == "2024-06-30T15:30:00"
    assert summary.local_time(summary.test_from) == datetime(2024, 7, 1, 0, 30)
    assert summary.utc_time(datetime(2024, 7, 1)) == datetime(2024, 6, 30, 15)
    week = f"SELECT value, min(time) FROM cases JOIN ({BUILT_IN['week'].query}) USING (case_no)"
    starts = dict(workspace.reader.rows(f"{week} GROUP BY 1"))
    assert starts[date(2024, 7, 1)] == datetime(2024, 6, 30, 15, 30)
    planted.fit(workspace, "popular")
    first_hour = workspace.evaluate(since="2024-07-01", until="2024-06-30T16:00Z")
    assert first_hour["cases"].tolist() == [1]

    more = events.assign(user_id=events["user_id"] + 1000)
    with pytest.raises(InputError, match="cannot change"):
        workspace.import_data(events=more, append=True, time_zone=LONDON)
    added = workspace.import_data(events=more, append=True)
    assert (added.time_zone, added.test_cases) == ("Asia/Tokyo", 2 * summary.test_cases)
    with pytest.raises(InputError, match="Area/City"):
        workspace.import_data(events=events, time_zone="EST")


def test_an_explanation_names_a_visit_by_the_workspaces_day(tmp_path):
    log = planted.chain_events(sessions=40)
    log["time"] = log["time"].dt.normalize() + pd.to_timedelta(log.index + 20 * 3600, unit="s")
    workspace = Workspace(tmp_path)
    workspace.import_data(events=log, time_zone="Asia/Tokyo", file_time_zone="UTC")
    planted.fit(workspace, "item-knn")
    who = Who(session=log["session_id"].iloc[-1])
    first = workspace.explain(who, "item-knn").timeline.iloc[0]
    day = first["time"] + pd.Timedelta(days=1)  # 20:00 in UTC is the next morning in Tokyo
    assert first["visit_name"].endswith(f"({day.day} {day:%b %Y})")
