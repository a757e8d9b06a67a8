import numpy as np
import pandas as pd
import pytest
from scipy import stats

from recsys_core.simulate.insurer import write_insurer


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_insurer(tmp_path_factory.mktemp("insurer"))


@pytest.fixture(scope="module")
def events(files):
    return pd.read_csv(files.events, parse_dates=["time"], dtype={"text": str})


@pytest.fixture(scope="module")
def bought(events):
    return events[events.action == "purchase"]


@pytest.fixture(scope="module")
def led_up(events, bought):
    """The events of the ten days before a purchase, with its basket."""
    baskets = bought.groupby(["user_id", "time"]).item_id.agg(set).rename("basket").reset_index()
    baskets = baskets.sort_values("time").rename_axis("case").reset_index()
    contacts = events[events.session_id.notna()]
    joined = pd.merge_asof(
        contacts, baskets, on="time", by="user_id", direction="forward",
        tolerance=pd.Timedelta(days=10),
    )  # fmt: skip
    return joined.dropna(subset="case")


@pytest.fixture(scope="module")
def product_visits(led_up, files):
    """Per session and product: the actions on it, whether it was bought, and by whom."""
    visits = (
        led_up.dropna(subset="item_id")
        .groupby(["user_id", "session_id", "item_id"], as_index=False)
        .agg(actions=("action", list), basket=("basket", "first"))
    )
    visits["bought"] = [i in b for i, b in zip(visits.item_id, visits.basket, strict=True)]
    return visits.merge(pd.read_csv(files.users))


def test_a_seed_fixes_the_files(tmp_path):
    first, again, other = (
        write_insurer(tmp_path / name, users=300, seed=seed).events.read_bytes()
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first == again != other


def test_shape_matches_the_thesis(events, led_up, files):
    web = events[events.channel == "web"]
    lengths = web.groupby("session_id").size()
    contacts = led_up.groupby(["case", "channel"]).session_id.nunique().unstack()
    assert len(pd.read_csv(files.items)) == 16
    assert len(contacts) / events.user_id.nunique() == pytest.approx(1.21, abs=0.03)
    assert (lengths.mean(), lengths.std()) == pytest.approx((10.72, 7.85), rel=0.17)
    assert (contacts.web.mean(), contacts.call.mean()) == pytest.approx((2.18, 1.38), rel=0.08)
    assert (contacts.call.isna().mean(), contacts.web.isna().mean()) == pytest.approx(
        (0.68, 0.13), abs=0.02
    )
    assert web.section.value_counts(normalize=True).to_dict() == pytest.approx(
        {"My account": 0.63, "Shop": 0.20, "Information": 0.16, "Claims": 0.01}, abs=0.05
    )
    assert (web.item_id.notna().mean(), web.object.notna().mean()) == pytest.approx(
        (0.20, 0.52), abs=0.04
    )
    assert web.action.str.startswith("start").mean() == pytest.approx(0.31, abs=0.03)


def test_an_add_on_follows_its_base_product(bought, files):
    add_ons = bought.merge(pd.read_csv(files.items).dropna(subset="requires"))
    first = bought.groupby(["user_id", "item_id"]).time.min()
    base_bought = first.reindex(pd.MultiIndex.from_frame(add_ons[["user_id", "requires"]]))
    assert len(add_ons) > 1000
    assert (base_bought.to_numpy() < add_ons.time.to_numpy()).all()
    assert bought.session_id.isna().all()


def test_gaps_between_sessions_have_a_valley_near_ten_days(events):
    starts = events.groupby(["user_id", "session_id"]).time.min().sort_values()
    days = starts.groupby("user_id").diff().dropna() / pd.Timedelta(days=1)
    short, _, valley, _, long = np.histogram(days, [0.7, 2, 7, 20, 35, 100])[0]
    assert valley < min(short, long) / 2


def test_price_then_quote_buys_and_the_reverse_does_not(product_visits):
    steps = product_visits.actions.map(lambda a: [s for s in a if s != "view"][:2])
    rate = product_visits.groupby(steps.str.join(", ")).bought.mean()
    assert rate["view price, start quote"] > 2 * rate["start quote, view price"]


def test_the_order_of_two_sessions_tells_house_from_contents(led_up):
    pages = led_up[led_up.object.isin(["Moving guide", "Mortgage letter"])]
    cases = pages.groupby("case").agg(first=("object", "first"), basket=("basket", "first"))
    house = cases.basket.map(lambda basket: "house" in basket).groupby(cases["first"]).mean()
    assert house["Moving guide"] > 0.6 > 0.3 > house["Mortgage letter"]
    assert pages.groupby("session_id").object.nunique().max() == 1


def test_reopening_a_page_adds_nothing(product_visits):
    repeated = product_visits.actions.map(lambda actions: actions.count("view") > 1)
    rate = product_visits.groupby(repeated).bought.mean()
    assert repeated.sum() > 2000
    assert rate[True] == pytest.approx(rate[False], abs=0.025)


def test_sessions_are_noisier_from_sixty_and_alike_for_genders(product_visits):
    known = product_visits.dropna(subset="age")
    by_age = known.groupby(known.age >= 60).bought.mean()
    assert by_age[False] - by_age[True] > 0.1
    users = product_visits.groupby(["gender", "user_id"]).bought.mean()
    assert stats.ttest_ind(users["female"], users["male"]).pvalue > 0.05


def test_travel_peaks_in_summer(bought):
    recent = bought[bought.time >= "2024"]
    share = (recent.item_id == "travel").groupby(recent.time.dt.month).mean()
    assert share[6] > 2 * share[12]


def test_calls_vary_and_rarely_name_the_product(events):
    sentences = events.text.dropna()
    assert sentences.nunique() > 500
    assert (
        sentences.str.contains("travel insurance").sum()
        < sentences.str.contains("Thailand|abroad|cruise|suitcase").sum()
    )


def test_some_attributes_are_unknown(files):
    unknown = pd.read_csv(files.users).drop(columns="user_id").isna().mean()
    assert unknown.between(0.02, 0.1).all()
