"""Traits and covariates whose values allow two readings, or cannot belong."""

import numpy as np
import pandas as pd
import pytest

import admixlab as al
from admixlab.cli import main
from admixlab.core.matching import match_people
from admixlab.core.odd_values import odd_values

PEOPLE = 400
IDS = pd.Index([f"p{number}" for number in range(PEOPLE)], name="IID")


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def saved(tmp_path):
    def save(name="t.txt", sep="\t", **columns):
        pd.DataFrame(columns, IDS).to_csv(tmp_path / name, sep=sep)
        return tmp_path / name

    return save


def trait_in(path, **choices):
    return match_people(IDS, al.read_traits(path, IDS, **choices)["y"])


def test_a_minus_9_among_its_neighbours_asks(saved, rng):
    change = rng.normal(-5, 7, PEOPLE).round()
    path = saved(y=change)
    with pytest.raises(al.InputError, match=r"is -9 for \d+ of 400.*as_written=\['y'\].*missing=\[-9\]"):
        trait_in(path)
    assert np.array_equal(trait_in(path, as_written="y").y, change)
    assert np.array_equal(trait_in(path, missing=-9).y, change[change != -9])
    assert np.array_equal(match_people(IDS, pd.Series(change, IDS)).y, change)
    assert len(match_people(IDS, al.read_traits(path)["y"].replace(-9, np.nan)).y) < PEOPLE


@pytest.mark.parametrize(("mean", "sd", "decimals"), [(170, 9, 0), (0, 1, 1), (0, 6, 4)])
def test_a_minus_9_that_cannot_be_a_value_is_missing(saved, rng, mean, sd, decimals):
    y = rng.normal(mean, sd, PEOPLE).round(decimals)
    assert np.array_equal(trait_in(saved(y=np.r_[[-9] * 9, y[9:]])).y, y[9:])


@pytest.mark.parametrize("codes", [[0, *[1, 2] * 10], [0, 2]])
def test_a_count_or_a_status_asks(saved, codes):
    y = np.resize(codes, PEOPLE)
    with pytest.raises(al.InputError, match=r"count, or PLINK's status.*quantitative.*status="):
        trait_in(path := saved(y=y))
    assert np.array_equal(trait_in(path, quantitative="y").y, y)
    assert np.array_equal(al.read_traits(path, status="y")["y"].dropna(), y[y > 0] - 1)


def test_a_count_of_1_or_2_can_be_declared(saved):
    path = saved(y=np.resize([1, 2], PEOPLE))
    assert [trait_in(path, **choice).binary for choice in ({}, {"quantitative": "y"})] == [True, False]


@pytest.mark.parametrize("beside", [{}, {"bmi": "24,5"}])
def test_points_that_may_mark_thousands_ask(saved, rng, beside):
    y = rng.integers(1000 if beside else 300, 2000, PEOPLE)
    path = saved(sep=";", y=[f"{value:,}".replace(",", ".") for value in y], **beside)
    with pytest.raises(al.InputError, match=r"'1\.\d{3}' for 'p\d+', which is ambiguous.*decimal='comma'"):
        trait_in(path)
    assert np.array_equal(trait_in(path, decimal="comma").y, y)
    assert al.read_traits(path, decimal="point")["y"].tolist() == [v / 1000 if v > 999 else v for v in y]


def test_a_doubt_about_an_unused_column_asks_nothing(saved, rng):
    assert len(trait_in(saved(y=rng.normal(size=PEOPLE), n=np.resize([0, 1, 2], PEOPLE))).y) == PEOPLE


@pytest.mark.parametrize(("first", "sites", "effect"), [(1, 20, 0), (11001, 5, 0), (101, 40, 1)])
def test_numbered_categories_are_fitted_as_named_ones(rng, first, sites, effect):
    site = rng.integers(sites, size=PEOPLE)
    y = pd.Series(effect * rng.normal(size=sites)[site] + rng.normal(size=PEOPLE), IDS)
    numbered = pd.DataFrame({"site": first + site}, IDS)
    fitted, named = (match_people(IDS, y, table) for table in (numbered, "s" + numbered.astype(str)))
    assert np.allclose(fitted.covariates, named.covariates)
    assert f"Covariates fitted as categories: site ({sites}, numbered)." in fitted.notes
    assert match_people(IDS, y, al.read_covariates(numbered, quantitative="site")).covariate_names == (
        "site",
    )


def test_age_and_sex_are_slopes_unless_declared(tmp_path, rng):
    table = pd.DataFrame({"a": rng.integers(40, 70, PEOPLE), "s": rng.integers(1, 3, PEOPLE)}, [IDS, IDS])
    table.to_csv(path := tmp_path / "x.qcovar", sep=" ", header=False)
    y = pd.Series(0.1 * table["a"].to_numpy() + rng.normal(size=PEOPLE), IDS)
    assert match_people(IDS, y, al.read_covariates(path, IDS)).covariate_names == ("covariate1", "covariate2")
    assert match_people(IDS, y, al.read_covariates(path, categorical="covariate1")).covariates.shape[1] == 30


def test_none_is_plinks_missing_category(saved, rng):
    path, y = (
        saved(site=np.resize(["A", "B", "NONE", "none"], PEOPLE)),
        pd.Series(rng.normal(size=PEOPLE), IDS),
    )
    matched = match_people(IDS, y, al.read_covariates(path))
    assert len(matched.y) == 300
    assert "By id, left out for lack of a value: for site, p2, p6, p10 and 97 more." in matched.notes
    assert len(match_people(IDS, y, al.read_covariates(path, as_written="site")).y) == PEOPLE


def test_a_cell_that_is_no_number_is_named(saved, rng):
    cells = [f"({-value:.4f})" if value < 0 else f"{value:.4f}" for value in rng.normal(size=PEOPLE)]
    with pytest.raises(al.InputError, match=r"'\(\d\.\d+\)' for 'p\d+', which is not a number"):
        match_people(IDS, pd.Series(rng.normal(size=PEOPLE), IDS), al.read_covariates(saved(pc=cells)))


@pytest.mark.parametrize(
    "planted", [[1712], [17.1], [0], [-171], [-999] * 8, [-99.999] * 90, [-1000] * 60, [9999, -9, 1650]]
)
def test_what_cannot_belong_is_set_aside_and_named(rng, planted):
    height = pd.Series(np.r_[planted, rng.normal(170, 9, PEOPLE - len(planted))], IDS, name="height")
    other = pd.Series(rng.normal(size=PEOPLE), IDS)
    for matched in (match_people(IDS, height), match_people(IDS, other, height)):
        assert matched.positions.tolist() == list(range(len(planted), PEOPLE))
        assert f"{planted[0]} (p0" in matched.notes[1]
    assert len(match_people(IDS, al.read_traits(height, as_written="height")["height"]).y) == PEOPLE


def test_a_status_with_a_code_stays_a_status():
    matched = match_people(IDS, pd.Series(np.resize([1, 2] * 10 + [9], PEOPLE), IDS))
    assert (matched.binary, len(matched.y)) == (True, 381)


def test_a_code_inside_a_long_tail_is_seen_by_its_repeats(rng):
    y = np.r_[[999] * 12, rng.lognormal(5.5, 1, 2000).round(1)]
    assert np.flatnonzero(odd_values(y)).tolist() == list(range(12))


def test_heavy_tails_are_kept(rng):
    draws = [
        lambda n: rng.lognormal(0, 1.5, n),
        lambda n: rng.standard_t(3, n),
        lambda n: rng.negative_binomial(0.3, 0.1, n) * 1.0,
        lambda n: rng.poisson(2, n) * 1.0,
        lambda n: rng.normal(100, 10, n) * (rng.random(n) < 0.8),
    ]
    assert sum(odd_values(draw(n)).any() for draw in draws for n in (100, 2000) for _ in range(40)) <= 2
    assert not odd_values(np.r_[30, rng.normal(size=500_000)]).any()


def test_the_commands_take_the_choices(tmp_path, capsys, rng):
    run = al.simulate(people=120, cases=0, markers=44, chromosomes=2).true_run()
    run.save(tmp_path / "run.nc")
    table = pd.DataFrame(
        {"n": rng.integers(3, size=120), "dose": rng.integers(5, size=120)}, run.people.index
    )
    for name in table:
        table[name].to_csv(tmp_path / name)
    files = [tmp_path / "run.nc", "--pheno", tmp_path / "n", "--covar", tmp_path / "dose"]
    words = ["scan", *map(str, files), "--out", str(tmp_path / "out")]
    assert main(words) == 1
    assert "--quantitative n or --status n" in capsys.readouterr().err
    assert main([*words, "--quantitative", "n,does"]) == 1
    assert "--quantitative names does" in capsys.readouterr().err
    assert main([*words, "--quantitative", "n,dose"]) == 0
    said = capsys.readouterr().out
    assert "n is analysed as a quantity" in said
    assert "fitted as quantities: dose" in said


def test_a_status_with_a_negative_code_asks(saved):
    path = saved(y=np.resize([0, 1] * 9 + [-1, 0], PEOPLE))
    with pytest.raises(al.InputError, match=r"status in which -1 is missing"):
        trait_in(path)
    assert trait_in(path, missing=-1).binary


def test_far_components_and_category_numbers_are_real(rng):
    component = np.r_[rng.normal(0.3, 0.02, 6), rng.normal(0, 0.003, PEOPLE - 6)]
    table = pd.DataFrame({"PC7": component, "site": np.resize([*range(1, 15), 99], PEOPLE)}, IDS)
    assert match_people(IDS, pd.Series(rng.normal(size=PEOPLE), IDS), table).covariates.shape == (PEOPLE, 15)


def test_an_empty_trait_is_named_as_the_cause():
    with pytest.raises(al.InputError, match="The trait 'bmi' has no value"):
        match_people(IDS, pd.Series(np.nan, IDS, name="bmi"))
