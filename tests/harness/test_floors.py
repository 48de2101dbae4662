from statistics import NormalDist

import pytest

from robustcvx.harness.tasks.floors import mean_floor

# Half the distance between two Gaussians that eps = 0.1 can make identical.
ADDITIVE, SUBTRACTIVE, STRONG = (NormalDist().inv_cdf((1 + tv) / 2) for tv in (1 / 9, 0.1, 0.2))


def floor_of(contamination, attacks, is_worst_attack=True):
    data = {"inliers": "gaussian", "eps": 0.1, "contamination": contamination}
    return mean_floor([data | {"attack": attack} for attack in attacks], is_worst_attack)


@pytest.mark.parametrize("attacks", [["own.py:attack"], ["search"], ["shell", "own.py:attack"]])
@pytest.mark.parametrize(
    ("model", "floor"), [("additive", ADDITIVE), ("huber", ADDITIVE), ("strong", STRONG)]
)
def test_an_unlisted_attack_has_the_floor_of_the_declared_model(attacks, model, floor):
    assert floor_of(model, attacks) == (
        pytest.approx(floor),
        f"Gaussians under {model} contamination",
    )


def test_a_model_that_only_removes_rows_has_its_own_floor():
    assert floor_of("subtractive", ["own.py:attack"]).value == pytest.approx(SUBTRACTIVE)


def test_the_search_alone_is_a_worst_case_and_a_users_attack_is_not():
    assert floor_of("additive", ["search"], False).value == pytest.approx(ADDITIVE)
    assert floor_of("additive", ["own.py:attack"], False) is None
