"""Subsets of the raw rows, several classes, and names for an array's columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from masvm._design import Inputs

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "x": RNG.normal(size=60),
        "g": np.resize(list("abcdefgh"), 60),
        "w": RNG.uniform(1, 2, 60),
        "y": np.resize(["u", "v", "w"], 60),
    },
    index=np.arange(60) * 2,
)


def test_a_subset_learns_from_its_own_rows_and_encodes_the_rest():
    outside = np.arange(60.0)
    formula, rows, rest = "y ~ center(x) + g + outside", np.arange(40)[::-1], np.arange(40, 60)
    inputs = Inputs.from_formula(formula, DATA, sample_weight=DATA.w, several=True)
    part = inputs.take(rows).design(groups=rows // 2)
    data = DATA.assign(outside=outside)
    alone = Inputs.from_formula(formula, data.iloc[rows], several=True).design()
    assert_array_equal(part.X, alone.X)
    assert part.index.equals(alone.index)
    held = part.encoder.encode_labelled(inputs.take(rest), sample_weight="w")
    assert_array_equal(held.X, alone.encoder.encode(data.iloc[rest]).X)
    assert_array_equal(held.weight, DATA.w.iloc[rest])
    assert_array_equal(part.labels.from_codes(held.codes), DATA.y.iloc[rest])
    assert held.index.equals(DATA.index[rest])
    assert (inputs.rows, inputs.take(rest).take([0]).rows) == (60, 1)


def test_a_factor_stays_one_on_a_few_rows_and_an_identifier_does_too():
    inputs = Inputs.from_arrays(DATA.y, DATA[["g"]], several=True)
    assert inputs.take(range(7)).design().X.shape == (7, 6)
    visits = DATA[["x"]].assign(id=[f"s{k // 2}" for k in range(59)] + ["t"])
    part = Inputs.from_arrays(DATA.y, visits, several=True).take(range(12))
    assert part.design("id").terms == ["x"]
    with pytest.raises(ValueError, match="identifier"):
        part.design()


def test_a_subset_may_lack_the_reference_level():
    inputs = Inputs.from_formula("y ~ C(g, Treatment('h'))", DATA, several=True)
    assert inputs.take(range(7)).design().X.shape == (7, 6)


def test_a_pair_is_the_design_of_its_two_classes():
    design = Inputs.from_formula("y ~ x", DATA, sample_weight="w", several=True).design("g")
    pair, rows = design.pair(2, 0), (DATA.y != "v").to_numpy()
    assert (design.labels.classes, pair.labels.classes) == (("u", "v", "w"), ("w", "u"))
    assert_array_equal(pair.kept, rows)
    assert_array_equal(pair.y > 0, DATA.y[rows] == "u")
    assert_array_equal(pair.groups, pd.factorize(DATA.g[rows])[0])
    assert_array_equal(pair.encoder.encode_labelled(DATA).missing, ~rows)
    assert (pair.n_dropped, pair.class_weights({"u": 2, "v": 3})) == (0, (1, 2))
    totals = DATA.groupby("y").w.sum()
    assert_allclose(totals.to_numpy() * design.class_weights("balanced"), totals.mean())


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.resize([0.5, 1.25, 2.0], 600), "continuous"),
        (np.resize(np.arange(18, 60), 600), "continuous"),
        (np.resize(np.arange(18, 31), 600), "continuous"),
        (np.resize(np.arange(25) ** 2, 600), "continuous"),
        (np.resize(["0,5", "1,5", "2,0", "none"], 600), "continuous"),
        (np.resize(["0", "1", "?"], 600), "'\\?', which looks like a missing cell"),
        (np.resize(["no", "yes", "nan"], 600), "'nan', which looks like a missing cell"),
        (np.resize(["1", "1.0", "2"], 600), "both '1' and '1.0'"),
        ([f"id{k}" for k in range(600)], "identifier"),
        (np.resize(["a", "b", "A "], 600), "'A ' and 'a', which differ only in case"),
        (["a", "b"] * 299 + ["a", "c"], "Leave out or merge 'c'"),
        (np.resize(np.arange(51), 600), "limit of 50"),
        (["a"] * 600, "at least two classes"),
    ],
)
def test_a_response_that_is_no_set_of_classes_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        Inputs.from_arrays(y, np.arange(600), several=True)


@pytest.mark.parametrize(
    "classes",
    [
        np.delete(np.arange(25), 9),
        np.arange(3, 10),
        np.arange(1, 16) * 10,
        np.array(["1", "2", "3+"]),
        pd.Categorical(["EU", "NA", "SA"]),
        pd.Categorical(range(1990, 2020)),
    ],
)
def test_codes_are_classes(classes):
    y = classes[np.arange(600) % len(classes)]
    design = Inputs.from_arrays(y, np.arange(600), several=True).design()
    assert design.labels.classes == tuple(classes)


def test_positive_needs_two_classes():
    with pytest.raises(ValueError, match="positive= chooses one of two"):
        Inputs.from_arrays(DATA.y, DATA.x, several=True, positive="u")


def test_interactions_know_their_parents():
    design = Inputs.from_formula("y ~ x * w + x:w:g + g:w", DATA, several=True).design()
    assert design.terms == ["x", "w", "x:w", "g:w", "x:w:g"]
    assert design.parents == {2: (0, 1), 3: (1,), 4: (0, 1, 2, 3)}


def test_any_words_can_name_an_arrays_columns():
    X, y = np.column_stack([np.ones(60), np.arange(60), DATA.x]), DATA.y == "u"
    names = ["Intercept", "index", "x0"]
    design = Inputs.from_arrays(y, X, names=np.array(names)).design()
    assert design.columns == ["`Intercept`", "index", "x0"]
    for new in (X, pd.DataFrame(X, columns=names).iloc[:, ::-1]):
        assert_array_equal(design.encoder.encode(new).X, X)
    for faulty in (names[:2], ["a", "a", "b"], dict.fromkeys(names)):
        with pytest.raises((ValueError, TypeError), match="names"):
            Inputs.from_arrays(y, X, names=faulty)
