import pytest
from pandas.testing import assert_frame_equal

from recsys_core import Who
from recsys_core.errors import InputError

QUICK = ["item-knn", "sknn", "popular"]


def test_stored_lists_equal_live_ones(insurer):
    who = Who(case=int(insurer.browse()["case"][0]))
    stored, live = (insurer.recommend(who, [*QUICK, "random"], k).lists for k in (50, 51))
    assert_frame_equal(stored, live, check_dtype=False)


def test_a_typed_history_scores_like_the_session(shop):
    items = tuple(shop.case(Who(session="s599")).timeline["item"])
    typed, stored = (
        shop.recommend(w, ["sknn"]).lists for w in (Who(history=items), Who(session="s599"))
    )
    assert typed["score"].tolist() == pytest.approx(stored["score"].tolist())


def test_a_training_case_says_so(shop):
    assert shop.case(Who(session="s3")).used_in_training
    assert not shop.case(Who(session="s599")).used_in_training


def test_unseen_items_get_a_labelled_fallback(shop):
    who = Who(history=("nope", "never"))
    assert shop.case(who).ignored == ["nope", "never"]
    lists = shop.recommend(who, QUICK, 1).lists.set_index("model")
    assert lists["fallback"].to_dict() == {"item-knn": True, "sknn": True, "popular": False}
    assert lists["item"].nunique() == 1


def test_browsing_finds_what_it_says(insurer):
    for interest, hit in {"all_miss": False, "all_hit": True}.items():
        for number in insurer.browse(interest, limit=3)["case"]:
            lists = insurer.recommend(Who(case=number), ["item-knn", "sknn"]).lists
            assert (lists.groupby("model")["hit"].any() == hit).all()


def test_search_puts_the_exact_id_first_and_reads_no_pattern(shop):
    assert shop.search("S59")["session"].tolist()[:2] == ["s59", "s590"]
    assert shop.search("%").empty


@pytest.mark.parametrize("who", [Who(), Who(user="x' OR 1=1"), Who(session="?"), Who(case=10**6)])
def test_an_unknown_person_is_an_input_error(shop, who):
    with pytest.raises(InputError):
        shop.recommend(who)
