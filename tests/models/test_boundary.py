import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import gx_fairness
from gx_fairness import DataError
from gx_fairness.models import boundary_distance
from tests.models.people import PROTECTED, applicants, gate

PEOPLE = applicants()


@pytest.mark.parametrize("model", ["logistic_regression", LinearSVC()])
def test_distances_follow_the_boundary_that_made_the_data(model):
    merit = 1.5 * PEOPLE["skill"] + 0.5 * (PEOPLE["degree"] != "none")
    logit = merit + (PEOPLE["sex"] == "m") + 0.7 * (PEOPLE["region"] == "north") - 1.3
    distance = pd.Series(boundary_distance(PEOPLE, gate(), model=model))
    assert distance.corr(logit.abs(), method="spearman") > 0.95


def test_no_row_is_scored_by_a_model_that_saw_it():
    # Such a model would be sure of every row, as each is its own nearest neighbour.
    memoriser = KNeighborsClassifier(10, weights="distance")
    assert np.median(boundary_distance(PEOPLE, gate(), model=memoriser)) < 0.8


def test_within_each_cell_the_nearest_rows_go():
    distance = boundary_distance(PEOPLE, gate())
    repair = gx_fairness.undersample(PEOPLE, gate(), removal_order=distance)
    marked = PEOPLE.assign(distance=distance, kept=PEOPLE.index.isin(repair.data.index))
    cut = [cell for _, cell in marked.groupby([*PROTECTED, "hired"]) if not cell["kept"].all()]
    assert cut
    assert all(cell.sort_values("distance")["kept"].is_monotonic_increasing for cell in cut)
    assert repair.rows_kept == gx_fairness.undersample(PEOPLE, gate()).rows_kept


def test_dropped_columns_and_other_models_predictions_are_not_learned_from():
    leaky = PEOPLE.assign(leak=PEOPLE["hired"], guess=PEOPLE["hired"])
    suite = gate() + gate(prediction_column="guess")
    found = boundary_distance(leaky, suite, drop_columns=["leak"])
    np.testing.assert_allclose(found, boundary_distance(PEOPLE, gate()))


def test_rows_without_an_outcome_are_infinitely_far():
    gaps = PEOPLE.assign(hired=PEOPLE["hired"].mask(PEOPLE.index < 3))
    assert list(np.flatnonzero(np.isinf(boundary_distance(gaps, gate())))) == [0, 1, 2]


def test_with_several_classes_the_distance_is_between_the_two_likeliest():
    graded = PEOPLE.assign(hired=np.digitize(PEOPLE["skill"], [-0.5, 0.5]))
    epsilon = gx_fairness.ExpectDifferentialFairnessToBeBelow(
        threshold=0.1, protected_columns=PROTECTED, outcome_column="hired"
    )
    nearest = np.argsort(boundary_distance(graded, epsilon))[:30]
    assert PEOPLE["skill"][nearest].abs().between(0.4, 0.6).all()


def test_an_outcome_with_one_row_is_named():
    with pytest.raises(DataError, match="has one row only"):
        boundary_distance(PEOPLE.assign(hired=["yes"] + ["no"] * 1499), gate())
