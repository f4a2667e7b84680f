"""Ranking the nodes of a network."""

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review, discover, load
from pu_svm.exceptions import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")

N, SIZE = 200, 50  # Each community has so many nodes, and the first is the positive one.
SEEDS = list(range(0, SIZE, 3))
N_HIDDEN = SIZE - len(SEEDS)


@pytest.fixture(scope="module")
def links():
    rng = np.random.default_rng(0)
    source = np.repeat(np.arange(N), 4)
    near = source - source % SIZE + rng.integers(SIZE, size=len(source))
    target = np.where(rng.random(len(source)) < 0.95, near, rng.integers(N, size=len(source)))
    return pd.DataFrame({"source": source, "target": target}).query("source != target")


@pytest.fixture(scope="module")
def plain(links):
    return discover(positive=SEEDS, links=links)


def scores_of(found):
    ranked = found.ranked if isinstance(found.ranked, pd.DataFrame) else found.ranked.to_pandas()
    return dict(zip(ranked["id"], ranked["score"], strict=True))


def test_the_seeds_community_comes_first(plain):
    assert sorted(plain.ranked["id"]) == sorted(set(range(N)) - set(SEEDS))
    assert (plain.ranked["id"][:N_HIDDEN] < SIZE).mean() > 0.95
    low, high = plain.n_hidden_interval
    assert low <= N_HIDDEN <= high


def lines(links, delimiter, head=""):
    return head + links.to_csv(sep=delimiter, index=False, header=False)


FILES = {
    "a header": ("e.csv", lambda links: links.to_csv(index=False)),
    "an index": ("e.csv", lambda links: links.to_csv()),
    "a first link that looks like a header": ("e.csv", lambda links: "0,1\n" + lines(links, ",")),
    "spaces": ("e.txt", lambda links: lines(links, " ")),
    "spaces and a header": ("e.edges", lambda links: lines(links, " ", "node1 node2\n")),
    "comments": ("e.txt", lambda x: lines(x, "\t", "# A graph\n# Nodes: 200\n# FromId\tToId\n")),
    "spaces and comments": ("e", lambda x: lines(x.assign(w=2), " ", "% sym weighted\n% 9 9 9\n")),
    "an index and numbers for names": ("e.csv", lambda x: pd.DataFrame(x.to_numpy()).to_csv()),
    "SIF": ("e.sif", lambda x: lines(x.assign(kind="pp")[["source", "kind", "target"]], " ")),
    "distances": ("e.csv", lambda x: x.assign(distance=x.source + 1).to_csv(index=False)),
    "equal weights": ("e.tsv", lambda links: lines(links.assign(w=0.5), "\t")),
    "a title": ("e.csv", lambda x: "Links,,\n,,\n" + x.assign(weight=2).to_csv(index=False)),
    "the ends last": ("e.csv", lambda x: x.assign(weight=2).iloc[:, ::-1].to_csv(index=False)),
    "floats": ("e.csv", lambda links: links.astype(float).to_csv(index=False)),
    "two files joined": ("e.csv", lambda x: x[:99].to_csv(index=False) + x.to_csv(index=False)),
}


@pytest.mark.parametrize(("name", "text"), FILES.values(), ids=FILES)
def test_files_of_links_are_read_as_people_save_them(links, name, text, tmp_path):
    links = pd.concat([links, pd.DataFrame({"source": [1], "target": [0]})])
    (tmp_path / name).write_text(text(links))
    found = discover(positive=SEEDS, links=tmp_path / name)
    assert scores_of(found) == scores_of(discover(positive=SEEDS, links=links))


@pytest.mark.parametrize("header", ["", "from,to\n", "protein1,protein2\n", "TF,Gene\n"])
def test_a_header_is_told_from_a_link_between_names(links, header, tmp_path):
    (tmp_path / "e.csv").write_text(lines("protein" + (links + 10).astype(str), ",", header))
    found = discover(positive=[f"protein{k + 10}" for k in SEEDS], links=tmp_path / "e.csv")
    assert len(found.ranked) == N - len(SEEDS)
    n_links = len({frozenset(pair) for pair in links.to_numpy().tolist()})
    assert f"{n_links} links" in found.facts["preparation"][0]


def test_order_direction_repeats_and_self_links_make_no_difference(links, plain):
    pairs = links.to_numpy()
    messy = np.vstack([pairs[::-1, ::-1], pairs[:100], pairs[:50], [[7, 7]]])
    assert scores_of(discover(positive=SEEDS, links=messy)) == scores_of(plain)
    assert scores_of(discover(positive=SEEDS, links=messy.tolist())) == scores_of(plain)


def test_weights_count(links):
    noise = pd.DataFrame(
        np.random.default_rng(1).integers(N, size=(9000, 2)), columns=links.columns
    )
    both = pd.concat([links.assign(weight=1000), noise.assign(weight=1)])
    weighted, unweighted = (
        discover(positive=SEEDS, links=own, top=N_HIDDEN).ranked["id"].lt(SIZE).mean()
        for own in (both, both.drop(columns="weight"))
    )
    assert weighted > 0.9 > unweighted


def test_many_small_components_hide_no_community(links):
    pairs = pd.DataFrame(np.arange(N, N + 1400).reshape(-1, 2), columns=links.columns)
    found = discover(positive=SEEDS, links=pd.concat([links, pairs]), top=N_HIDDEN)
    assert (found.ranked["id"] < SIZE).mean() > 0.95


@pytest.mark.parametrize("has_seeds", [True, False])
def test_a_table_says_which_nodes_are_ranked(links, has_seeds):
    ids = [k for k in range(N + 3) if k != 199 and (has_seeds or k not in SEEDS)]
    with pytest.warns(InputWarning) as caught:
        found = discover(positive=SEEDS, unlabeled={"node": ids}, links=links)
    told = " ".join(str(warning.message) for warning in caught)
    assert "no link has the 'node' of 3 rows, such as '200'" in told
    assert "no row has the id of 1 node of the links, such as '199'" in told
    listed = found.ranked["node"].to_pylist()
    assert set(listed) == set(ids) - set(SEEDS)
    assert max(listed[:20]) < SIZE


def test_a_seed_that_is_no_node_is_reported(links, plain):
    with pytest.warns(InputWarning, match="1 of 18 ids not found.*'999'"):
        assert scores_of(discover(positive=[*SEEDS, 999], links=links)) == scores_of(plain)


def test_the_nodes_own_columns_are_used_beside_the_links(links):
    """Only the large nodes of the first two communities are positive."""
    ids = np.random.default_rng(2).permutation(N)
    nodes = pd.DataFrame({"age": ids % 7, "node": ids, "size": ids % 2 + ids / 1e4})
    truth = (ids < 2 * SIZE) & (ids % 2 == 1)
    known = truth & (ids % 4 == 1)
    for rows in [
        {"positive": nodes[known], "unlabeled": nodes[~known]},
        {"positive": nodes["node"][known], "unlabeled": nodes},
        {"table": nodes.assign(label=known)},
    ]:
        found = discover(**rows, links=links, top=25)
        assert found.ranked["node"].isin(ids[truth]).mean() > 0.85
        assert set(list(found.importances())[:2]) == {"links", "size"}


def test_under_case_control_the_pile_stays_whole(links):
    found = discover(positive=SEEDS, links=links, scenario="case_control")
    assert len(found.ranked) == N
    assert (found.ranked["id"][:SIZE] < SIZE).mean() > 0.9


def test_a_saved_model_scores_its_nodes_and_names_the_others(plain, tmp_path):
    plain.model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    np.testing.assert_array_equal(model.margin({"id": [1, 120]}), plain.model.margin(["1", "120"]))
    assert model.predict({"id": [1, 120]}).tolist() == [1, 0]
    with pytest.warns(InputWarning, match="1 row had an id that is unknown to the network"):
        model.predict({"id": [1, 999]})


@pytest.mark.parametrize("seeds", [SEEDS[:1], SEEDS])
def test_a_review_starts_from_a_network(links, seeds, tmp_path):
    Review.create(tmp_path / "work", positive=seeds, links=links).close()
    with Review.open(tmp_path / "work") as review:
        for _ in range(3):
            ids = review.next(5)["id"]
            review.record({"id": ids, "verdict": ids < SIZE})
        assert (review.next(10)["id"] < SIZE).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda links: {"links": links[["source"]]}, "first two columns are ids"),
        (lambda links: {"links": links.assign(weight=-1)}, "row 1: the weight in column 'weight'"),
        (lambda links: {"links": links.assign(target=links.source)}, "no link joins two"),
        (lambda links: {"links": np.eye(4)}, "a pair of ids"),
        (lambda links: {"links": "n" + links.astype(str)}, "no column holds the ids of the links"),
        (lambda links: {"unlabeled": np.eye(4)}, "is a matrix"),
        (lambda links: {"unlabeled": {"a": range(N), "b": range(N, 0, -1)}}, "choose with --id"),
        (
            lambda links: {"unlabeled": {"n": links.target, "x": links.target / 7}},
            "no column holds",
        ),
        (lambda links: {"links": None, "unlabeled": links}, "give it as --links"),
        (lambda links: {"links": None, "unlabeled": links.set_axis(["u", "v"], axis=1)}, "--links"),
    ],
)
def test_bad_input_is_named(links, change, message):
    with pytest.raises(InputError, match=message):
        discover(**{"positive": SEEDS, "links": links} | change(links))


def test_lines_of_links_are_refused_as_a_pile(links, tmp_path):
    (tmp_path / "e.txt").write_text(lines("n" + links.astype(str), " "))
    with pytest.raises(InputError, match="give it as --links"):
        discover(positive=[f"n{k}" for k in SEEDS], unlabeled=tmp_path / "e.txt")


def test_a_table_that_begins_with_two_counts_is_no_list_of_links(links):
    pile = links[:N].set_axis(["bedrooms", "bathrooms"], axis=1).mod(5).assign(house_id=range(N))
    assert len(discover(positive=SEEDS, unlabeled=pile).ranked) == N - len(SEEDS)
