"""Points that a pseudo-expectation suggests, put together clique by clique."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import InputError
from robustcvx.sos.monomials import list_monomials, products
from robustcvx.sos.pseudo_expectation import Moments

_RANK_CUTS = (1e-3, 1e-6)
_DRAWS = 30
_SAME_ATOM = 1e-2
_NO_VARIANCE = 1e-7


def candidates(moments: Moments, cliques: tuple[Indices, ...]) -> Iterator[Array]:
    """The atoms, if the moments are those of a few points; then draws that match two moments."""
    count, rng = len(moments.names), np.random.default_rng(0)
    cliques = cliques or (np.arange(count),)
    parts = moments.marginals(cliques)
    for order in range(moments.degree // 2):
        with suppress(InputError):  # term sparsity leaves out some of the higher moments
            for atoms in zip(*(_atoms(part, order, rng) for part in parts), strict=True):
                yield from _joined(atoms, cliques, count, rng)
    yield from _draws(parts, cliques, count, rng)


def _atoms(moments: Moments, order: int, rng: np.random.Generator) -> Iterator[Array]:
    """A row for each atom, for each guess at their number.

    Multiplying by each variable is a symmetric map on the range of the moment matrix. For atoms
    these maps commute, and their joint eigenvalues are the points (Henrion and Lasserre's method).
    """
    steps = np.eye(len(moments.names), dtype=np.int16)
    caps = np.where(moments.rules.discrete, 1, moments.degree).tolist()
    basis = list_monomials(caps, 0, order)
    pairs, shape = products(basis, basis), (len(basis), len(basis))
    values, axes = np.linalg.eigh(moments.of_monomials(pairs).reshape(shape))
    shifted = np.array([moments.of_monomials(pairs + step).reshape(shape) for step in steps])
    for cut in _RANK_CUTS:
        rank = np.sum(values > cut * values[-1])
        whiten = axes[:, -rank:] / np.sqrt(values[-rank:])
        maps = whiten.T @ shifted @ whiten
        joint = np.linalg.eigh(np.tensordot(rng.standard_normal(len(steps)), maps, 1))[1]
        yield np.einsum("ia,kij,ja->ak", joint, maps, joint)


def _joined(
    atoms: tuple[Array, ...], cliques: tuple[Indices, ...], count: int, rng: np.random.Generator
) -> Array:
    """Points that take from each clique an atom that agrees with the variables already set."""
    points, known = np.zeros((max(map(len, atoms)), count)), np.zeros(count, bool)
    for own, clique in zip(atoms, cliques, strict=True):
        old = known[clique]
        gaps = np.linalg.norm(points[:, None, clique[old]] - own[:, old], axis=2)
        turns = (np.arange(len(points))[:, None] + rng.permutation(len(own))) % len(own)
        chosen = np.argmin(gaps + _SAME_ATOM * turns / len(own), axis=1)  # ties take turns
        points[:, clique[~old]], known[clique] = own[chosen][:, ~old], True
    return points


def _draws(
    parts: list[Moments], cliques: tuple[Indices, ...], count: int, rng: np.random.Generator
) -> Array:
    """Opposite pairs from a Gaussian with each clique's mean and covariance."""
    mean, noise, known = np.zeros(count), np.zeros((_DRAWS, count)), np.zeros(count, bool)
    for part, clique in zip(parts, cliques, strict=True):
        steps, old = np.eye(len(clique), dtype=np.int16), known[clique]
        mean[clique] = first = part.of_monomials(steps)
        covariance = part.of_monomials(products(steps, steps)).reshape(len(clique), -1)
        covariance -= np.outer(first, first)
        free = rng.multivariate_normal(0 * first, covariance, _DRAWS, check_valid="ignore")
        slope = np.linalg.solve(
            covariance[np.ix_(old, old)] + _NO_VARIANCE * np.eye(old.sum()), covariance[old]
        )
        free += (noise[:, clique[old]] - free[:, old]) @ slope  # conditional on those set
        noise[:, clique[~old]], known[clique] = free[:, ~old], True
    return np.concatenate([mean + noise, mean - noise])
