"""Each format, on small files written in its layout."""

import json
from datetime import datetime

import pandas as pd
import pytest

from recsys_core.errors import InputError


def write_lines(file, records):
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def test_otto(read, tmp_path):
    events = [
        {"aid": 7, "ts": 1561032000500, "type": "clicks"},
        {"aid": 5, "ts": 1561032000500, "type": "orders"},
    ]
    file = write_lines(tmp_path / "train.jsonl", [{"session": 0, "events": events}])
    moment = datetime(2019, 6, 20, 12, 0, 0, 500_000)
    assert read(format="otto", path=file).events("session_id, item_id, action, time") == [
        ("0", "7", "clicks", moment),
        ("0", "5", "orders", moment),
    ]
    with pytest.raises(InputError, match="otto has no use for it"):
        read(format="otto", path=file, map={"item_id": "sku"})


def test_recbole(read, tmp_path):
    (tmp_path / "ml.inter").write_text("user_id:token\titem_id:token\trating:float\n1\t007\t5\n")
    (tmp_path / "ml.user").write_text("user_id:token\tage:token\tgender:token\n1\t24\tM\n")
    (tmp_path / "ml.item").write_text(
        "item_id:token\tmovie_title:token_seq\tclass:token_seq\n007\tDr No\tAction Spy\n"
    )
    result = read(format="recbole", path=tmp_path)
    assert result.events("user_id, item_id") == [("1", "007")]
    assert result.rows("FROM users") == [("1", 24, "M")]
    assert result.rows("SELECT name, value FROM items JOIN item_features USING (item_id)") == [
        ("Dr No", "Action"),
        ("Dr No", "Spy"),
    ]


def test_diginetica_counts_time_from_the_sessions_first_day(read, tmp_path):
    (tmp_path / "train-item-views.csv").write_text(
        "sessionId;userId;itemId;timeframe;eventdate\n1;NA;8;9000;2016-05-10\n1;NA;9;500;2016-05-09\n"
    )
    (tmp_path / "train-purchases.csv").write_text(
        "sessionId;userId;timeframe;eventdate;ordernumber;itemId\n1;4;60000;2016-05-10;1;8\n"
    )
    assert read(format="diginetica", path=tmp_path).events("user_id, action, time::VARCHAR") == [
        (None, "view", "2016-05-09 00:00:09"),
        (None, "view", "2016-05-09 00:00:00.5"),
        ("4", "purchase", "2016-05-09 00:01:00"),
    ]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_ga4(read, tmp_path, suffix):
    def event(visitor, name, *items):
        return {
            "event_timestamp": 1561032000000001,
            "event_name": name,
            "user_pseudo_id": visitor,
            "event_params": [{"key": "ga_session_id", "value": {"int_value": 55}}],
            "items": [{"item_id": item, "item_name": item.upper()} for item in items],
            "device": {"category": "mobile"},
        }

    records = [
        event("1.10", "view_item_list", "a", "b"),
        event("1.10", "purchase", "b", "a"),
        event("1.1", "view_item", "(not set)"),
        event("1.1", "scroll"),
    ]
    write_lines(tmp_path / "export.jsonl", records)
    pd.DataFrame(records).to_parquet(tmp_path / "export.parquet")
    result = read(format="ga4", path=tmp_path / f"export.{suffix}")
    assert result.events("session_id, action, item_id") == [
        ("1.10-55", "view_item_list", None),
        ("1.10-55", "purchase", "b"),
        ("1.10-55", "purchase", "a"),
        ("1.1-55", "view_item", None),
        ("1.1-55", "scroll", None),
    ]
    assert result.rows("FROM users") == [("1.1", "mobile"), ("1.10", "mobile")]
    assert result.rows("SELECT item_id, name FROM items ORDER BY 1") == [("a", "A"), ("b", "B")]


def test_snowplow(read, tmp_path):
    vendor = "com_snowplowanalytics_snowplow_ecommerce"
    export = {
        "domain_userid": ["u", None],
        "domain_sessionid": "s",
        "derived_tstamp": "2022-12-22 13:25:47.677000+00:00",
        "event_name": "page_view",
        f"unstruct_event_{vendor}_snowplow_ecommerce_action_1_0_0": ['{"type": "refund"}', None],
        f"contexts_{vendor}_product_1_0_0": ['[{"id": "007", "category": "Hats"}]', "[]"],
    }
    pd.DataFrame(export).to_csv(tmp_path / "events.csv.gz", index=False)
    result = read(format="snowplow", path=tmp_path / "events.csv.gz")
    assert result.events("user_id, action, item_id") == [
        ("u", "refund", "007"),
        (None, "page_view", None),
    ]
    assert result.rows("FROM item_features") == [("007", "category", "Hats")]


def test_the_wrong_format_is_named(read, tmp_path):
    file = write_lines(tmp_path / "log.jsonl", [{"user": 1}])
    with pytest.raises(InputError, match="no column session"):
        read(format="otto", path=file)
    with pytest.raises(InputError, match=r"Choose from .*ga4"):
        read(format="ga5", path=file)
