"""Impressions, recommendations and outcomes, in every layout."""

import json

import pandas as pd
import pytest

from recsys_core.errors import InputError

SHOWN = [("u", "7", 1), ("u", "8", 2), ("u", "9", 3), ("v", "9", 1), ("v", "7", 2), ("v", "8", 3)]
PER_ITEM = (
    "user,item,position,click\nu,7,1,{n}\nu,8,2,{y}\nu,9,3,{n}\nv,9,1,{n}\nv,7,2,\nv,8,3,{n}\n"
)


def shown(result):
    return result.rows("SELECT user_id, item_id, rank FROM recommendations ORDER BY row")


def chosen(result, columns="user_id, item_id"):
    return result.rows(f"SELECT {columns} FROM outcomes ORDER BY row")


def frame(items, **columns):
    return pd.DataFrame({"user": ["u", "v"], "items": items, **columns})


def records(*ids):
    return [{"id": item, "rating": 1 / item, "clicked": False} for item in ids]


CLICKED_RECORD = [{**each, "clicked": each["id"] == 8} for each in records(7, 8, 9)]
LAYOUTS = {
    "0 and 1": PER_ITEM.format(y=1, n=0),
    "decimals": PER_ITEM.format(y=1.0, n=0.0),
    "words": PER_ITEM.format(y="True", n="no"),
    "counts": PER_ITEM.format(y=2, n=0),
    "the id on its row": PER_ITEM.format(y=8, n=""),
    "the id on every row": PER_ITEM.replace("1,{n}\nu,8,2,{y}", "1,8\nu,8,2,8").format(n=0),
    "bars": "user,items,clicked\nu,7|8|9,8\nv,9|7|8,\n",
    "0 for no click": "user,items,clicked\nu,7|8|9,8.0\nv,9 | 7 | 8|,0\n",
    "python": "user,items,clicked\nu,\"['7', '8', '9']\",['8']\nv,\"[9, 7, 8]\",[]\n",
    "numpy": "user,items,clicked\nu,[7 8 9],[8]\nv,['9' '7' '8'],\n",
    "marks beside the items": "user,items,clicked\nu,7|8|9,0|1|0\nv,9|7|8,0|0|0\n",
    "a column per place": "user,rec_2,rec_1,rec_10,clicked\nu,8,7,9,8\nv,7,9,8,\n",
    "list columns": frame([[7, 8, 9], [9, 7, 8]], clicked=[[8], []]),
    "records": frame([CLICKED_RECORD, records(9, 7, 8)]),
    "records as JSON": frame([json.dumps(CLICKED_RECORD), json.dumps(records(9, 7, 8))]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_lists_and_clicks(read, layout):
    result = read(impressions=LAYOUTS[layout])
    assert shown(result) == SHOWN
    assert chosen(result) == [("u", "8")]
    assert result.rows("SELECT count(DISTINCT case_id) FROM recommendations") == [(2,)]
    assert result.rows(
        "SELECT count(*) FROM outcomes SEMI JOIN recommendations USING (case_id)"
    ) == [(1,)]
    assert result.reading.has_clicks
    assert result.reading.task is None


def test_another_separator_is_named_or_refused(read):
    spaced = "user,items,clicked\nu,7 8 9,8\nv,9 7 8,\n"
    assert shown(read(impressions=spaced, list_separator=" ")) == SHOWN
    with pytest.raises(InputError, match="list_separator"):
        read(impressions=spaced)
    lists = {"recommendations": LAYOUTS["bars"], "outcomes": "user,item\nu,7 5\n"}
    with pytest.raises(InputError, match="list_separator=' '"):
        read(**lists)


def test_a_bar_may_be_part_of_an_id(read):
    result = read(recommendations="user,item,rank\nu,a|red,1\n", outcomes="user,item\nu,a|red\n")
    assert (shown(result), chosen(result)) == ([("u", "a|red", 1)], [("u", "a|red")])
    assert result.reading.task == "logged"


@pytest.mark.parametrize(("column", "has_clicks"), [("clicked", True), ("relevance", False)])
def test_only_the_ones_are_outcomes(read, column, has_clicks):
    log = PER_ITEM.format(y=1, n=0)
    result = read(recommendations=log, outcomes=log.replace("click", column))
    assert chosen(result) == [("u", "8")]
    assert result.reading.has_clicks == has_clicks


def test_a_log_with_no_click_is_read(read):
    for log in (PER_ITEM.format(y=0, n=0), "user,items,clicked\nu,7|8|9,\nv,9|7|8,\n"):
        result = read(impressions=log)
        assert (shown(result), chosen(result)) == (SHOWN, [])


@pytest.mark.parametrize(
    ("log", "requests"),
    [
        ("request,user,item,rank,click\nr,u,a,1,0\ns,u,a,1,0\ns,u,b,2,0\n", 2),
        ("user,date,item,rank,click\nu,20240301,a,1,0\nu,20240301,b,2,0\nu,20240302,a,1,0\n", 2),
        ("session,item,rank,click\ns,a,1,0\ns,b,2,0\nt,a,1,0\n", 2),
        ("date,item,rank,click\n20240301,a,1,0\n20240301,b,2,0\n20240301,a,3,0\n", 3),
        ("user,item,rank,click\nu,a,1,0\nu,b,2,0\n,a,1,0\n,a,1,0\n", 3),
        ("user,date,items,click\nu,20240301,a|b,\nu,20240301,b|a,\n", 2),
        ("user,arm,items,click\nu,old,a|b,\nu,new,b|a,\n", 1),
    ],
)
def test_what_a_request_is(read, log, requests):
    query = "SELECT count(DISTINCT case_id), bool_and(case_id NOTNULL) FROM recommendations"
    assert read(impressions=log).rows(query) == [(requests, True)]


@pytest.mark.parametrize(
    "log",
    [
        "user,item,rank,click,revenue\nu,7,1,1,5\nu,8,2,0,99\nu,9,3,1,5\n",
        "user,items,click,revenue\nu,7|8|9,7|9,10\n",
        "user,items,click,revenue\nu,7|8|9,7|9,5|5\n",
        "user,items,click,revenue\nu,7|8|9,7|9,5|99|5\n",
        "user,items,click,revenue\nu,7|8|9,1|0|1,10\n",
    ],
)
def test_a_value_belongs_to_its_choice(read, log):
    assert chosen(read(impressions=log), "item_id, value") == [("7", 5), ("9", 5)]


def test_files_and_folders_can_be_arms(read, tmp_path):
    for arm in ("old", "new"):
        (tmp_path / "log" / f"variant={arm}").mkdir(parents=True)
        for file in (f"{arm}.csv", f"log/variant={arm}/part-0.csv"):
            (tmp_path / file).write_text("item,position,click,pscore\na,3,1,0.25\n")
    files = [tmp_path / "new.csv", tmp_path / "old.csv"]
    query = "SELECT model, rank, propensity FROM recommendations ORDER BY row"
    for options in (
        {"impressions": files, "map": {"model": "filename"}},
        {"impressions": tmp_path / "log"},
    ):
        assert read(**options).rows(query) == [("new", 3, 0.25), ("old", 3, 0.25)]
    assert "`map={'model': 'filename'}`" in read(impressions=files).notes


def test_other_columns_describe_the_user_or_the_request(read):
    rows = [
        {
            "request": n,
            "user": n // 2,
            "item": item,
            "rank": rank,
            "click": n % 3 == 0 and rank == 1,
        }
        | {"Sex": "fm"[n // 2 % 2], "Land": "DK", "device": ["phone", "desk"][n % 2]}
        | {
            "shelf": item,
            "filters": "a|b",
            "site": "x",
            "trace": f"t{n}",
            "dwell": None if n % 3 else 9,
        }
        for n in range(60)
        for rank, item in enumerate("ab", 1)
    ]
    result = read(impressions=pd.DataFrame(rows), map={"users.country": "Land"})
    assert result.rows("FROM requests LIMIT 2") == [("0", "0", "phone"), ("0", "1", "desk")]
    people = "SELECT user_id, gender, country FROM users ORDER BY 1 LIMIT 2"
    assert result.rows(people) == [("0", "f", "DK"), ("1", "m", "DK")]
    for said in (
        "a request: shelf",
        "records: filters",
        "ids: trace",
        "everywhere: site",
        "a click: dwell",
    ):
        assert said in result.notes


def test_a_users_table_comes_before_the_rows(read):
    log = "user,item,rank,click,age,gender,town\nu,a,1,1,99,f,Ry\n"
    result = read(impressions=log, users="user,age,town\nu,30,Aars\n")
    assert result.rows("SELECT age, town, gender FROM users") == [(30, "Aars", "f")]
    assert result.rows("FROM requests") == [("u", "u")]


def test_an_anonymous_request_keeps_its_gender(read):
    result = read(impressions="item,rank,click,gender\na,1,0,f\na,1,1,m\n")
    assert result.rows("SELECT gender FROM requests") == [("f",), ("m",)]


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("user,item,rank\nu,a,1\n", "no column for clicked"),
        ("user,item,click\nu,a,1\nu,b,0\n", "no rank or score"),
        ("user,item,rank,click\nu,a,1,maybe\n", "row 2: 'maybe' in click is neither"),
        ("user,items,click\nu,a|b,1\nv,a|b,0\n", "must hold the chosen ids"),
        ("user,item,rank,click,propensity\nu,a,1,1,25\n", "row 2: '25' in propensity"),
        ("user,items,click,propensity\nu,a|b|c,a,0.1|0.2\n", "a value for each item"),
    ],
)
def test_impressions_that_cannot_be_read_for_sure(read, log, cause):
    with pytest.raises(InputError, match=cause):
        read(impressions=log)


def test_a_request_s_numbers_can_be_codes(read):
    log = "item,rank,click,Device Type\na,1,0,2\n"
    result = read(impressions=log, categorical="Device Type")
    assert result.rows("SELECT device_type FROM requests") == [("2",)]
    with pytest.raises(InputError, match=r"no such attribute\. They have device_type"):
        read(impressions=log, categorical="devise")


def test_clicks_can_be_in_a_file_of_their_own(read):
    result = read(
        impressions="request,item,rank,device\nr,a,1,phone\nr,-1,2,phone\n",
        outcomes="request,user,item\nr,u,a\n",
    )
    assert (shown(result), chosen(result)) == ([(None, "a", 1)], [("u", "a")])
    assert result.rows("FROM requests") == [("u", "r", "phone")]
    assert result.reading.has_clicks


@pytest.mark.parametrize("more", [{}, {"gender": "f"}, {"file_row_number": 9}])
def test_a_parquet_file_is_mended_like_any_other(read, tmp_path, more):
    rows = pd.DataFrame({"user": "u", "item": [7, -1, None, 8], "rank": range(4), "click": 1})
    rows.assign(**more).to_parquet(file := tmp_path / "log.parquet")
    result = read(impressions=file)
    assert shown(result) == [("u", "7", 0), ("u", "8", 3)]
    assert "no item (the first is log.parquet, row 3)" in result.notes
    assert "pads a list (the first is log.parquet, row 2)" in result.notes


def test_a_parquet_file_that_is_damaged_inside_is_named(read, tmp_path):
    rows = pd.DataFrame({"user": range(500), "item": 7, "rank": 1})
    whole = rows.to_parquet()
    (file := tmp_path / "log.parquet").write_bytes(whole[:4] + b"\xff" * 99 + whole[103:])
    with pytest.raises(InputError, match=r"log\.parquet could not be read"):
        read(recommendations=file)
