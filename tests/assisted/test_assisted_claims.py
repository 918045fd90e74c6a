"""What the stored run of the chapter must show."""

import pytest

import choicebook as cb


@pytest.fixture(scope="module")
def claims():
    return cb.claims("trees_to_utilities")


@pytest.mark.xfail(strict=True, reason="the chapter reports a miss: 0.661 with 75 coefficients")
def test_the_chosen_formula_meets_its_aim(claims):
    assert claims.ours["assisted.external_cel"] <= 0.660


def test_london_is_predicted_well_by_a_short_formula(claims):
    assert claims.ours["assisted.external_cel"] < claims.ours["assisted.short.external_cel"]
    assert claims.ours["assisted.coefficients"] <= 120
    assert claims.ours["assisted.short.external_cel"] <= 0.665
    assert claims.ours["assisted.short.coefficients"] <= 60


def test_signs_are_right_and_barring_distance_has_a_price(claims):
    assert claims.ours["assisted.wrong_signs"] == 0
    assert claims.low["no_stand_ins.loss"] > 0


def test_planted_shapes_are_found_but_for_the_miss_that_the_chapter_reports(claims):
    assert claims.ours["planted.found"] == 3 / 4
    assert claims.ours["linear.invented"] == 0
