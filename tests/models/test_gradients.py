import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gx_fairness
from gx_fairness.models.network import Network
from gx_fairness.models.objective import Objective, Penalty, soft_counts
from gx_fairness.models.penalties import Epsilon, Gamma
from gx_fairness.models.subgroups import find_subgroups

ROWS = 80


def sample(seed=0):
    rng = np.random.default_rng(seed)
    groups = pd.DataFrame({"a": rng.integers(2, size=ROWS), "b": rng.integers(3, size=ROWS)})
    subgroup, codes = find_subgroups(groups, ROWS)
    sizes = np.bincount(subgroup)
    return rng, groups, subgroup, {"ε": Epsilon(sizes, 0.5), "γ": Gamma(sizes, codes)}


@pytest.mark.parametrize("temperature", [0, 3e-4, 0.3])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("hidden_units", [0, 3])
@pytest.mark.parametrize(("measure", "target"), [("ε", 0), ("ε", 9), ("γ", 0), ("γ", 0.01)])
@pytest.mark.parametrize("matrix", [np.asarray, sparse.csr_matrix])
def test_gradients_match_finite_differences(
    matrix, measure, target, hidden_units, classes, temperature
):
    rng, _, subgroup, measures = sample()
    network = Network(4, hidden_units, classes)
    truth = np.eye(classes)[:, rng.integers(classes, size=ROWS)]
    penalty = Penalty(measures[measure], subgroup, target, 2.5)
    objective = Objective(network, matrix(rng.normal(size=(ROWS, 4))), truth, 0.7, penalty)
    point = rng.normal(size=len(network.start(np.random.RandomState(0))))

    def slope(step):
        ahead, behind = (objective(point + each, temperature)[0] for each in (step, -step))
        return (ahead - behind) / 2e-6

    expected = [slope(step) for step in 1e-6 * np.eye(len(point))]
    assert objective(point, temperature)[1] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_the_penalties_are_the_measures_that_the_gates_judge(seed):
    rng, groups, subgroup, measures = sample(seed)
    chance = rng.random(ROWS) ** (1 + groups["a"].to_numpy())
    frame = groups.assign(y=np.arange(ROWS) % 2, chance=chance)
    judged = gx_fairness.measure(
        frame, ["a", "b"], "y", 1, probability_column="chance", smoothing=0.5
    )
    counts = soft_counts(np.stack([1 - chance, chance]), subgroup)
    assert measures["ε"](counts)[0] == pytest.approx(judged.differential_fairness)
    assert measures["γ"](counts)[0] == pytest.approx(judged.subgroup_fairness)
    assert all(each(counts, 0.01)[0] > each(counts)[0] for each in measures.values())


def test_epsilon_of_the_papers_admissions_example():
    admitted, applied = np.array([81, 192, 234, 55]), np.array([87, 263, 270, 80])
    value, _ = Epsilon(applied, 0)(np.stack([admitted, applied - admitted]))
    assert value == pytest.approx(1.511, abs=5e-4)
