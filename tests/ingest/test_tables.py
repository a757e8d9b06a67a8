"""Ids, the mapping of columns, and what each standard table makes of its values."""

from datetime import date

import pandas as pd
import pytest

from recsys_core.errors import InputError


def test_ids_keep_their_spelling_however_late_the_odd_ones_come(read):
    late = ["007", "0070", "6699099364577115685", "6699099364577115686", "1.10", "1.1"]
    lines = ["user_id,item_id", *["1,7"] * 50_000, *(f"1,{item}" for item in late)]
    result = read(events="\n".join(lines), items="item_id\n7\n007\n0070\n")
    assert result.events("item_id")[-7:] == ["7", *late]
    assert result.rows("SELECT item_id FROM items ORDER BY 1") == [("007",), ("0070",), ("7",)]


def test_an_id_written_as_a_number_joins(read):
    frame = pd.DataFrame({"user_id": [266079.0, None], "item_id": "a"})
    for events in (frame, frame.to_csv(), 'user_id,item_id\n"266,079",a\n'):
        result = read(events=events, users="user_id,age\n266079,40\n")
        assert result.rows("SELECT age FROM source_events JOIN users USING (user_id)") == [(40,)]


@pytest.mark.parametrize("events", ["user,item\n1,6.6991E+18\n", {"user": [1], "item": [6.7e18]}])
def test_a_rounded_id_is_refused(read, events):
    with pytest.raises(InputError, match="lost its last digits"):
        read(events=events if isinstance(events, str) else pd.DataFrame(events))


def test_events_with_no_user_are_never_one_user(read):
    result = read(events="user_id,session_id,item_id\nNA,s1,a\n,s1,b\nNA,,c\nnull,,d\n-1,,e\n",
                  missing=["-1"])  # fmt: skip
    assert result.events("user_id") == [None] * 5
    assert len(set(result.events("session_id"))) == 4


def test_test_rows_follow_and_actions_are_one_spelling(read):
    result = read(
        events="user,item,event\n1,a,View\n1,b,View\n1,c, view\n1,d,NA\n1,,\n",
        test="user,item,event\n1,e,VIEW\n",
    )
    assert result.events("item_id, action, split") == [
        *((item, "View", None) for item in "abc"),
        ("d", None, None),
        ("e", "View", "test"),
    ]
    assert "1 row with no item and no action" in result.notes


def test_only_a_real_split_is_a_split(read):
    rows = "user,item,split,channel\n1,a,{},Phone\n1,b,test,email\n"
    assert read(events=rows.format("Valid")).events("split, channel") == [
        ("validation", "call"),
        ("test", "web"),
    ]
    assert read(events=rows.format("control")).events("split") == [None, None]


def test_columns_by_number(read):
    result = read(
        events="NA\t5\t1\t20190616\n9\t6\t4\t20190617\n",
        users="9\t1\t5\t-1\n",
        items="5\t33\n6\t34\n",
        map={"user_id": 1, "item_id": 2, "action": 3, "time": 4}
        | {"gender": 2, "age": 3, "income": 4, "items.category": 2},
        missing=["-1"],
        categorical=["age"],
        item_attribute="category",
    )
    assert result.events("user_id, item_id, action") == [(None, "33", "1"), ("9", "34", "4")]
    assert result.rows("FROM users") == [("9", "1", "5")]


def test_a_row_of_familiar_words_is_no_header(read):
    result = read(events="u1,i1,visit,product\nu1,i2,buy,x\n", map={"user_id": 1, "item_id": 2})
    assert result.events("item_id") == ["i1", "i2"]


def test_a_code_of_zero_leaves_ranks_alone(read):
    lists = {"recommendations": "user,item,rank\n1,a,0\n", "outcomes": "user,item\n1,a\n"}
    assert read(**lists, missing=["0"]).rows("SELECT rank FROM recommendations") == [(0,)]


def test_a_mapped_column_wins_in_every_file_that_has_it(read):
    result = read(
        events="Kunde,item_id,Vare\n1,wrong,a\n",
        users="Kunde,Alder\n1,40\n",
        map={"user_id": "Kunde", "item_id": "vare", "age": "Alder"},
    )
    query = "SELECT item_id, age FROM source_events JOIN users USING (user_id)"
    assert result.rows(query) == [("a", 40)]


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"item_id": "sku"}, "'item_id': 'sku'}`: events.csv has no such column"),
        ({"itme_id": "item_id"}, "itme_id is not a field"),
        ({"events.time": "9"}, "time': '9'}`: events.csv has no such column"),
    ],
)
def test_a_mapping_that_finds_nothing_is_refused(read, mapping, cause):
    with pytest.raises(InputError, match=cause):
        read(map=mapping)


def test_users_attributes(read):
    result = read(
        users="""Customer ID;Sex;Annual income;DOB;Age;Postcode
1;f;1.234,5;31/01/1970;54;0150
2;f;45 000;;-1;2100
3; F;n/a;01/02/1985;39;
4;f;€ 900;;;
4;Female;€ 900;;;
"""
    )
    assert result.rows("SELECT user_id, gender, income, birth_date, age, postcode FROM users") == [
        ("1", "f", 1234.5, date(1970, 1, 31), 54, "0150"),
        ("2", "f", 45000, None, None, "2100"),
        ("3", "f", None, date(1985, 2, 1), 39, None),
        ("4", "f", 900, None, None, None),
    ]


def test_a_refusal_to_answer_is_unknown(read):
    result = read(users="user_id,income,town\n1,Prefer not to say,Ry\n2,900, not stated\n")
    assert result.rows("FROM users") == [("1", None, "Ry"), ("2", 900, None)]
    assert "income: 'Prefer not to say' means unknown, for 1 user" in result.notes


def test_a_missing_code_can_be_for_one_column(read):
    result = read(users="user_id,gender,income\n0,0,0\n1,1,10\n", missing=["income=0"])
    assert result.rows("FROM users") == [("0", "0", None), ("1", "1", 10)]


@pytest.mark.parametrize(
    ("users", "cause"),
    [
        ("user_id,gender,gender\n1,f,m\n", "duplicate column: 'gender'"),
        ("user_id,age\n1,30\n2,40\n1.0,31\n", r"Duplicate user_id '1'.*row 2.*row 4"),
        ("user_id,age\n1,30\n2,40\n3,forty\n", "row 4: 'forty' in age is not a number"),
        ("user_id;income\n1;45.000\n", "row 2.*`decimal=`"),
        ("user_id," + ",".join(f"a{n}" for n in range(201)) + "\n", "201 attributes"),
    ],
    ids=lambda value: "",
)
def test_users_that_cannot_be_read_for_sure(read, users, cause):
    with pytest.raises(InputError, match=cause):
        read(users=users)


def test_decimal_settles_a_doubtful_number(read):
    for mark, income in {",": 45000, ".": 45}.items():
        users = read(users="user_id;income\n1;45.000\n", decimal=mark).rows("FROM users")
        assert users == [("1", income)]


@pytest.mark.parametrize(
    "items",
    [
        "item_id,colour,price\na,red|blue,2.50\n",
        'item_id;colour;price\na;"[""red"", ""blue""]";2,5\n',
        "item_id,colour,price\na,red,2.5\na,blue,2.5\n",
        "item_id,feature,value\na,colour,red\na,colour,blue\na,price,2.5\n",
        pd.DataFrame({"item_id": ["a"], "colour": [["red", "blue"]], "price": [2.5]}),
    ],
    ids=["piped", "json", "rows", "long", "lists"],
)
def test_item_attributes_in_any_shape(read, items):
    assert read(items=items).rows("SELECT feature, value FROM item_features ORDER BY ALL") == [
        ("colour", "blue"),
        ("colour", "red"),
        ("price", "2.5"),
    ]


def test_an_attribute_stands_in_for_the_item(read):
    options = {"events": "user,item\n1,a\n1,b\n1,c\n", "item_attribute": "kind"}
    result = read(items="item,kind,aisle,price\na,tea,1,5\nb,tea,1,6\n", **options)
    assert result.events("item_id") == ["tea", "tea"]
    assert result.rows("FROM item_features") == [("tea", "aisle", "1")]
    assert "dropped: 1 event whose item has no kind" in result.notes
    with pytest.raises(InputError, match="'a' has several values"):
        read(items="item,kind\na,tea|gift\n", **options)


def test_logged_lists_keep_missing_scores_and_duplicates(read):
    result = read(
        recommendations="User;Product;Score\n1;a;0,25\n1;a;NaN\n1;;1\n", outcomes="user,item\n1,a\n"
    )
    assert result.rows("SELECT item_id, score FROM recommendations") == [("a", 0.25), ("a", None)]
    with pytest.raises(InputError, match="no rank or score"):
        read(recommendations="user,item,p\n1,a,0.2\n", outcomes="user,item\n1,a\n")


def test_outcomes_keep_their_dates(read):
    outcomes = "user,item,Date\n1,a,27/11/2017\n2,a,\n"
    result = read(recommendations="user,item,rank\n1,a,1\n", outcomes=outcomes)
    assert result.rows("SELECT time::DATE FROM outcomes") == [(date(2017, 11, 27),), (None,)]


def test_a_negative_quantity_is_a_return(read):
    result = read(
        events="user,item,event,Quantity,UnitPrice\n1,a,buy,2,1.5\n1,a,buy,-1,1.5\n1,b,Refund,-1,\n"
    )
    assert result.events("action, value") == [("buy", 3), ("return", -1.5), ("Refund", None)]
    assert "2 rows with a negative quantity" in result.notes
    assert read(events="user,item,qty\n1,a,1\n1,a,-1\n").events("action") == [None, "return"]


def test_a_value_that_is_no_amount_is_left_out(read):
    events = "user,item,value\n1,a,blue\n1,b,3\n"
    assert read(events=events).events("value") == [None, None]
    with pytest.raises(InputError, match="'blue' in value is not a number"):
        read(events=events, map={"value": "value"})


def test_an_event_that_was_sent_again_counts_once(read):
    events = "event_id,user,item\ne,1,a\ne,1,b\ne,1,a\nf,1,a\n"
    assert read(events=events).events("event_id || item_id") == ["ea", "eb", "fa"]


def test_users_and_items_can_come_from_the_events(read):
    result = read(
        events="user,item,Land,Text\n1,a,SE,Mug\n1,a,DK,mug?\n1,a,DK,Mug\n2,b,NO,\n,b,FI,Tea\n",
        map={"users.country": "Land", "items.name": "Text", "text": ""},
    )
    assert result.rows("FROM users") == [("1", "DK"), ("2", "NO")]
    assert result.rows("SELECT item_id, name FROM items ORDER BY 1") == [("a", "Mug"), ("b", "Tea")]
    assert "country differs between the rows of 1 user" in result.notes


@pytest.mark.parametrize("kind", [float, str])
@pytest.mark.parametrize("others", [3, 30])
def test_ids_are_cleaned_alike_however_many_need_more_than_the_usual(read, kind, others):
    written = [*map(float, range(40)), -1.0, 2.5, float("nan"), *range(100, 100 + others)]
    events = pd.DataFrame({"user_id": "u", "item_id": map(kind, written), "action": "view"})
    found = read(events=events, missing=[str(code) for code in range(100, 100 + others)])
    assert found.events("item_id") == [*map(str, range(40)), None, "2.5", *[None] * (1 + others)]
