"""The files in released/ were written by version 0.1.0, in version 1 of the format."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from robustcvx import InputError, TooLargeError, sos
from robustcvx.sos.identity import Block

RELEASED = sorted((Path(__file__).parent / "released").glob("*.json"))
ODD_VALUES = [None, True, -1, 0, 3, 2.5, 10**400, 1e308, 5e-324, float("nan"), "", "x[0]", "1/0"]
ODD_VALUES += ["1/3", "1e999999999", [], [[]], [[0, 1]], [1, [2]], {}, {"gram": 1}]


@pytest.fixture
def load(tmp_path):
    def load(record):
        path = tmp_path / "proof.json"
        path.write_text(record if isinstance(record, str) else json.dumps(record))
        return sos.Certificate.load(path)

    return load


def resaved(path, folder):
    sos.Certificate.load(path).save(folder / "new.json")
    return json.loads((folder / "new.json").read_text())


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_file_opens_whole(path, load, tmp_path):
    old, new = json.loads(path.read_text()), resaved(path, tmp_path)
    assert (old["version"], new["version"]) == (1, 2)
    for proof in (load(old), load(new)):
        assert proof.verify() and proof.verify(exact=True) == ("rounded" not in path.stem)
        assert (proof.bound, list(proof.names)) == (old["bound"], old["variables"])
        polynomials = [proof.polynomial, *proof.inequalities, *proof.equalities]
        records = [old["polynomial"], *old["inequalities"], *old["equalities"]]
        for p, record in zip(polynomials, records, strict=True):
            assert [list(p.names), p.exponents.tolist(), p.coefficients.tolist()] == [
                *record.values()
            ]
        for block, value, record in zip(proof.blocks, proof.unknowns, old["blocks"], strict=True):
            assert block.basis.tolist() == record["basis"]
            assert value.tolist() == record["gram" if block.squared else "multiplier"]


def mutate(record, rng):
    """Replace, drop or repeat one entry at a random depth."""
    while True:
        key = list(record)[rng.integers(len(record))] if isinstance(record, dict) else None
        key = rng.integers(len(record)) if key is None else key
        if not (isinstance(record[key], dict | list) and record[key] and rng.random() < 0.85):
            break
        record = record[key]
    action = rng.integers(5)
    if action == 0:
        del record[key]
    elif action == 1 and isinstance(record, list):
        record.append(record[key])
    else:
        record[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]


def test_a_damaged_file_is_refused_or_judged(load, tmp_path):
    rng, verdicts = np.random.default_rng(0), []
    paths = [path for path in RELEASED if "rounded" not in path.stem]
    texts = [path.read_text() for path in paths] + [json.dumps(resaved(p, tmp_path)) for p in paths]
    x, y = sos.variables("x", 2)
    found = sos.minimize(
        x * y - x**2, inequalities=[1 + x, 1 - x], psd=[[[1, y], [y, 1]]], degree=4
    )
    found.certificate.save(tmp_path / "weights.json")
    texts += [(tmp_path / "weights.json").read_text()] * 2
    assert '"product"' in texts[-1] and '"rows"' in texts[-1] and load(texts[-1]).verify()
    for text in texts * 30:
        mutate(record := json.loads(text), rng)
        with suppress(InputError):  # any other error fails the test
            verdicts.append(load(record).verify(exact=True))
    assert 5 < verdicts.count(False) < len(verdicts) < 150


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("[" * 100_000, "nested too deeply"),
        ("[", "Expecting value"),
        ("3", "not a saved certificate"),
        ({"version": 3}, "only versions 1 and 2"),
        ({"bound": 10**400}, "too large for a float"),
        ({"bound": "1e999999999"}, "expected a number"),
        ({"blocks": [{}]}, "lacks the entry"),
        ({"variables": ["x" * 10**6] * 2}, "twice"),
    ],
    ids=range(8),
)
def test_a_refusal_is_short_and_names_its_cause(change, cause, load, tmp_path):
    record = change if isinstance(change, str) else resaved(RELEASED[2], tmp_path) | change
    with pytest.raises(InputError, match=cause) as refusal:
        load(record)
    assert len(str(refusal.value)) < 500


def test_a_small_file_cannot_ask_for_gigabytes(load):
    record = json.loads(RELEASED[2].read_text())
    record["blocks"][0] |= {"basis": [[1, 1]] * 9000, "frame": [[1] * 9000], "gram": [[1]]}
    with pytest.raises(TooLargeError, match="limit for a file of its size"):
        load(record)


def test_a_sparse_proof_has_a_small_file(tmp_path):
    n, gram = 150, np.array([[2.0, -1], [-1, 2]])
    v, rows = sos.variables("v", n), np.eye(n, dtype=np.int16)
    p = sum(v[k : k + 2] @ gram @ v[k : k + 2] for k in range(n - 1))
    blocks = tuple(Block(sos.constant(1), rows[k : k + 2]) for k in range(n - 1))
    sos.Certificate(p, 0.0, p.names, blocks, (gram,) * (n - 1)).save(path := tmp_path / "p.json")
    assert path.stat().st_size < 200 * n
    assert sos.Certificate.load(path).verify(exact=True)
