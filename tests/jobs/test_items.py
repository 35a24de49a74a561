import collections
import json
import math

import numpy as np
import pandas as pd
import pytest

import w2vjax
from w2vjax import InputError

COLUMNS = {"group_by": "user", "order_by": "time"}
ITEMS = [f"Track {number}, side A" for number in range(120)]


def listens(users, seed):
    """Most listeners go on to one of the next two tracks."""
    random = np.random.default_rng(seed)
    steps = np.where(random.random((users, 7)) < 0.8, random.integers(1, 3, (users, 7)), 0)
    steps = np.where(steps, steps, random.integers(120, size=(users, 7)))
    tracks = (steps.cumsum(1) + random.integers(120, size=(users, 1))) % 120
    rows = [(user, time, ITEMS[x]) for (user, time), x in np.ndenumerate(tracks)]
    return pd.DataFrame(rows, columns=["user", "time", "item"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("items")


@pytest.fixture(scope="module")
def run(folder):
    listens(600, 0).sample(frac=1, random_state=0).to_csv(folder / "events.csv", index=False)
    return w2vjax.train(folder / "events.csv", **COLUMNS, output=folder / "run", progress=False)


def test_predictions_look_ahead_and_leave_out_what_was_seen(run):
    found = run.predict([[item] for item in ITEMS], topn=1)
    steps = [(ITEMS.index(pairs[0][0]) - place) % 120 for place, pairs in enumerate(found)]
    assert np.isin(steps, [1, 2]).mean() > 0.8
    (everything,) = run.predict([ITEMS[:70]], topn=1000)
    assert sorted(item for item, _ in everything) == sorted(ITEMS[70:])
    assert everything[0][0] in ITEMS[70:72]
    assert everything == sorted(everything, key=lambda pair: -pair[1])


def test_scores_are_as_documented(run):
    old, new = (run.vectors.get_index(item) for item in ITEMS[3:5])
    inputs, outputs = np.float64(run.tables["input"]), np.float64(run.tables["output"])
    pairs = 0.65 * inputs @ outputs.T + 0.35 * outputs @ inputs.T
    expected = (pairs[new] + pairs[old] / 2**1.5) / (1 + 2**-1.5) ** 0.3 + 0.75 * np.log(run.counts)
    for item, score in run.predict([ITEMS[3:5]])[0]:
        assert score == pytest.approx(expected[run.vectors.get_index(item)], abs=1e-4)


def test_a_history_without_known_items_gets_the_commonest(run, caplog):
    for pairs in run.predict([[], ["new"]], topn=3):
        assert [item for item, _ in pairs] == run.vectors.index_to_key[:3]
    assert "does not know them: 1, such as 'new'" in caplog.text


def test_token_lists_predict_too_and_a_number_finds_its_digits():
    baskets = [[str(x), str(x + 1), str(x + 2)] for x in range(0, 30, 3)] * 50
    run = w2vjax.train(baskets, progress=False)
    assert {item for item, _ in run.predict([[3]], topn=2)[0]} == {"4", "5"}


def test_the_report_agrees_with_a_plain_count(run):
    later = listens(200, 1).assign(user=lambda x: x.user + 1000)
    later.loc[6, "item"] = "A track that nobody has played"
    report = w2vjax.evaluate(run, later, topn=3)
    cases = [x for x in later.groupby("user").item.agg(list) if x[-1] not in x[:-1]]
    together = collections.Counter(
        (a, b)
        for history in listens(600, 0).groupby("user").item.agg(list)
        for i, a in enumerate(history)
        for j, b in enumerate(history)
        if 0 < abs(i - j) <= 5
    )

    def check(score, rank):
        ranks = [rank(x[:-1]).index(x[-1]) for x in cases if x[-1] in rank(x[:-1])]
        assert score.hit_rate == pytest.approx(len(ranks) / len(cases))
        assert score.ndcg == pytest.approx(sum(1 / math.log2(x + 2) for x in ranks) / len(cases))

    def new(history):
        return [item for item in run.vectors.index_to_key if item not in history]

    check(report.from_history["vectors"], lambda x: [y for y, _ in run.predict([x], 3)[0]])
    check(report.from_history["popularity"], lambda x: new(x)[:3])
    check(
        report.from_previous["counts"],
        lambda x: sorted(new(x), key=lambda y: -together[x[-1], y])[:3],
    )
    assert (report.groups, report.retrained) == (len(cases), False)
    assert report.from_history["vectors"].hit_rate > report.from_history["counts"].hit_rate


def test_a_run_is_not_scored_on_what_it_has_seen(caplog):
    """Items that are drawn at random can only be remembered."""
    items = np.random.default_rng(0).integers(1000, size=1500)
    table = pd.DataFrame({"user": np.arange(1500) // 3, "item": items})
    run = w2vjax.train(table, w2vjax.SkipGram(vector_size=32), group_by="user", progress=False)
    remembered = run.predict(items.reshape(-1, 3)[:, :2])
    assert np.mean([last in dict(x) for x, last in zip(remembered, items[2::3], strict=True)]) > 0.5
    report = w2vjax.evaluate(run, table.sort_values("user", ascending=False, kind="stable"))
    assert report.retrained
    assert max(score.hit_rate for score in report.from_history.values()) < 0.04

    grown = pd.concat([table[300:], table[:30].assign(user=lambda x: x.user + 1000)])
    assert w2vjax.evaluate(run, grown).retrained

    with pytest.raises(InputError, match="Name the events"):
        w2vjax.evaluate(run)
    other = table.assign(item=items[::-1] % 900)
    assert "counts" not in w2vjax.evaluate(run, other).from_history
    assert "--trained_on" in caplog.text
    assert "counts" in w2vjax.evaluate(run, other, trained_on=table).from_history


def test_settings_that_are_given_win_over_those_for_items(run):
    model = w2vjax.SkipGram(negative=5, sample=0.01, vector_size=8)
    own = w2vjax.train(listens(50, 0), model, **COLUMNS, epochs=1, progress=False).settings["model"]
    assert (own["negative"], own["sample"], own["next_items"]) == (5, 0.01, True)
    assert (run.settings["model"]["negative"], run.settings["model"]["sample"]) == (25, 0)


def test_later_events_continue_a_run(run):
    later = listens(50, 2).replace(ITEMS[0], "New")
    continued = w2vjax.train(later, start_from=run, **COLUMNS, epochs=2, progress=False)
    assert "New" in continued.vectors
    assert continued.predict([ITEMS[50:53]])[0][0][0] in ITEMS[53:55]
    with pytest.raises(InputError, match="Score it on later events"):
        w2vjax.evaluate(continued, later)


def test_refusals(run):
    with pytest.raises(InputError, match="each history must be a list"):
        run.predict(ITEMS)
    with pytest.raises(InputError, match="each history must be a list"):
        run.predict([1, 2])
    with pytest.raises(InputError, match="topn must be"):
        run.predict([[]], topn=0)
    with pytest.raises(InputError, match="only one of skip-gram or CBOW"):
        w2vjax.Run(run.vectors, {}, run.counts, [], {}).predict([[]])


def test_the_commands(run, folder, cli):
    report = json.loads(cli("evaluate", folder / "run", "--json", "--topn=2").stdout)
    assert report == w2vjax.evaluate(run, topn=2).to_dict()
    history = ITEMS[5:7]
    lines = ["\t".join(history), json.dumps(history), '"{}","{}"'.format(*history), ""]
    answer = cli("predict", folder / "run", "--json", input="\r\n".join(lines) + "\r\n").stdout
    expected = [[item for item, _ in x] for x in run.predict([history] * 3 + [[]])]
    assert [[item for item, _ in json.loads(line)] for line in answer.splitlines()] == expected
    assert "a table of events" in cli("predict", folder / "run", folder / "events.csv").stderr
