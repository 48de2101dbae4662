"""Certificates as JSON files. A file may come from anyone, so its form and size are checked first.

Version 2 writes a monomial as pairs [variable's position, power], and a fraction as "1/3".
Version 1 wrote a monomial as a full row of exponents, and had only floats.
"""

import json
import math
import re
import sys
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.sos.identity import Block
from robustcvx.sos.monomials import MAX_EXPONENT, Exponents
from robustcvx.sos.polynomial import Polynomial, as_names
from robustcvx.sos.terms import Names, as_fractions, positions
from robustcvx.sos.weights import Matrix, Product, Weight

if TYPE_CHECKING:
    from robustcvx.sos.certificate import Certificate

FORMAT, VERSION = "robustcvx.sos.certificate", 2
MAX_FILE_BYTES = 500_000_000
# Checking a file may take this much memory, and this much more for each of its bytes.
_FREE_BYTES, _BYTES_PER_BYTE = 500_000_000, 200

Record = dict[str, Any]


def write(proof: "Certificate", path: Path) -> None:
    """Save a certificate with every digit."""
    position = positions(tuple(proof.names))

    def polynomial(p: Polynomial) -> Record:
        return {
            "monomials": _pairs(p.terms.exponents, [position[name] for name in p.names]),
            "coefficients": p.coefficients.tolist(),
        }

    def weight(block: Block) -> Record:
        if isinstance(block.weight, Matrix):
            return {"psd": proof.psd.index(block.weight), "rows": np.asarray(block.rows).tolist()}
        if isinstance(block.weight, Product):
            return {"product": [polynomial(g) for g in block.weight.factors]}
        return polynomial(block.weight)

    record = {
        "format": FORMAT,
        "version": VERSION,
        "variables": proof.names,
        "polynomial": polynomial(proof.polynomial),
        "bound": proof.bound,
        "inequalities": [polynomial(g) for g in proof.inequalities],
        "equalities": [polynomial(h) for h in proof.equalities],
        "psd": [[[polynomial(p) for p in row] for row in M.entries] for M in proof.psd],
        "blocks": [
            {
                "weight": weight(block),
                "basis": _pairs(block.basis, range(len(position))),
                "frame": None if block.frame is None else block.frame.tolist(),
                "gram" if block.squared else "multiplier": value.tolist(),
            }
            for block, value in zip(proof.blocks, proof.unknowns, strict=True)
        ],
    }
    path.write_text(json.dumps(record, separators=(",", ":"), default=str), encoding="utf-8")


def read(path: Path) -> Record:
    """The fields of the certificate in a file of either version."""
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise TooLargeError(f"{path} has {size:,} bytes; a proof may have {MAX_FILE_BYTES:,}.")
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["format"] != FORMAT or record["version"] not in (1, VERSION):
            raise ValueError(f"only versions 1 and {VERSION} of {FORMAT} can be read")
        record = migrated(record) if record["version"] == 1 else record
        if (needed := _memory(record)) > (limit := _FREE_BYTES + _BYTES_PER_BYTE * size):
            raise TooLargeError(
                f"Checking {path} would take about {needed / 1e9:,.1f} GB; the limit for a file "
                f"of its size is {limit / 1e9:.1f} GB."
            )
        return _fields(record)
    except TooLargeError:
        raise
    except KeyError as error:
        cause = f"it lacks the entry {error}"
    except RecursionError:
        cause = "it is nested too deeply"
    except (TypeError, ValueError, ArithmeticError) as error:
        cause = str(error).rstrip(".")
    raise InputError(f"{path} is not a saved certificate: {cause:.200}.")


def migrated(record: Record) -> Record:
    """A record of version 1 as one of version 2."""
    position = {name: k for k, name in enumerate(_list(record["variables"]))}

    def pairs(rows: Any, columns: Any) -> list[Any]:
        return [[[k, e] for k, e in zip(columns, row, strict=True) if e != 0] for row in rows]

    def polynomial(old: Record) -> Record:
        columns = [position[name] for name in _list(old["variables"])]
        return {"monomials": pairs(old["exponents"], columns), "coefficients": old["coefficients"]}

    return record | {
        "version": VERSION,
        "polynomial": polynomial(record["polynomial"]),
        "inequalities": [polynomial(g) for g in _list(record["inequalities"])],
        "equalities": [polynomial(h) for h in _list(record["equalities"])],
        "psd": [],
        "blocks": [
            {
                **block,
                "weight": polynomial(block["weight"]),
                "basis": pairs(block["basis"], range(len(position))),
            }
            for block in _list(record["blocks"])
        ],
    }


def _memory(record: Record) -> int:
    """About the bytes of the identity's table, which has a row for each product of monomials."""
    claim = (record["polynomial"], *_list(record["inequalities"]), *_list(record["equalities"]))
    matrices = [[len(p["monomials"]) for row in M for p in row] for M in _list(record["psd"])]
    rows = sum(len(p["monomials"]) for p in claim) + sum(map(sum, matrices))
    for block in _list(record["blocks"]):
        side, weight = len(block["basis"]), block["weight"]
        if "psd" in weight:
            entries = matrices[_position(weight["psd"], len(matrices))]
            terms, rows = max(entries), rows + len(entries)
        elif "product" in weight:
            terms = _most_terms([g["monomials"] for g in _list(weight["product"])])
            rows += 10 * terms * len(weight["product"]) ** 2  # it is multiplied out in fractions
        else:
            terms = len(weight["monomials"])
        rows += (terms + 1) * (1 + (side * (side + 1) // 2 if "gram" in block else side))
    return min(rows * (100 + 3 * len(record["variables"])), 10**18)


def _most_terms(factors: list[Any]) -> int:
    """A bound on the number of terms in a product of polynomials with these monomials."""
    count = len({k for monomials in factors for pairs in monomials for k, _ in pairs})
    degree = sum(max((sum(e for _, e in pairs) for pairs in g), default=0) for g in factors)
    if not 0 <= degree <= MAX_EXPONENT:
        raise ValueError(f"a product's degree must be at most {MAX_EXPONENT:,}")
    return min(math.prod(max(len(g), 1) for g in factors), math.comb(count + degree, degree))


def _fields(record: Record) -> Record:
    names = as_names(_list(record["variables"]))
    psd = tuple(
        Matrix(tuple(tuple(_polynomial(p, names) for p in row) for row in M)) for M in record["psd"]
    )
    blocks = [_block(block, names, psd) for block in record["blocks"]]
    return {
        "polynomial": _polynomial(record["polynomial"], names),
        "bound": _number(record["bound"]),
        "names": names,
        "blocks": tuple(block for block, _ in blocks),
        "unknowns": tuple(value for _, value in blocks),
        "inequalities": tuple(_polynomial(g, names) for g in record["inequalities"]),
        "equalities": tuple(_polynomial(h, names) for h in record["equalities"]),
        "psd": psd,
    }


def _block(record: Record, names: Names, psd: tuple[Matrix, ...]) -> tuple[Block, Any]:
    basis, frame, squared = _exponents(record["basis"], names), record["frame"], "gram" in record
    if frame is not None:
        if not squared:
            raise ValueError("a multiplier has no frame")
        frame = _numbers(frame, len(frame), len(basis)).astype(float)
    given, rows = record["weight"], None
    weight: Weight
    if "psd" in given:
        weight = psd[_position(given["psd"], len(psd))]
        rows = np.array([_position(k, len(weight.entries)) for k in given["rows"]], np.intp)
        if len(rows) != len(basis):
            raise ValueError("a matrix block needs a row for each monomial")
    elif "product" in given:
        weight = Product(tuple(_polynomial(g, names) for g in given["product"]))
    else:
        weight = _polynomial(given, names)
    block = Block(weight, basis, squared, frame, rows)
    if not (len(basis) and block.side):
        raise ValueError("a block has no monomials")
    shape = (block.side,) * (1 + squared)
    return block, _numbers(record["gram" if squared else "multiplier"], *shape)


def _polynomial(record: Record, names: Names) -> Polynomial:
    table = _exponents(record["monomials"], names)
    used = np.flatnonzero(table.any(axis=0))
    coefficients = _numbers(record["coefficients"], len(table))
    return Polynomial([names[k] for k in used], table[:, used], coefficients)


def _pairs(table: Exponents, positions: Any) -> list[Any]:
    return [[[positions[k], int(row[k])] for k in np.flatnonzero(row)] for row in table]


def _exponents(monomials: Any, names: Names) -> Exponents:
    table = np.zeros((len(_list(monomials)), len(names)), np.int16)
    for row, pairs in zip(table, monomials, strict=True):
        for k, power in _list(pairs):
            if row[_position(k, len(names))]:
                raise ValueError(f"a monomial has {names[k]} twice")
            if not (type(power) is int and 0 < power <= MAX_EXPONENT):
                raise ValueError(f"a power must be from 1 to {MAX_EXPONENT:,}; got {power!r}")
            row[k] = power
    return table


def _numbers(entries: Any, *shape: int) -> Any:
    """An array of floats, or of fractions if any is one."""
    flat = [entries]
    for length in shape:
        if any(len(_list(row)) != length for row in flat):
            raise ValueError(f"an array should have shape {shape}")
        flat = [entry for row in flat for entry in row]
    array = np.array([_number(entry) for entry in flat]).reshape(shape)
    return as_fractions(array) if array.dtype == object else array


def _number(entry: Any) -> float | Fraction:
    # Fraction would also read "1e999999999", and take minutes to.
    exact = isinstance(entry, str) and re.fullmatch("-?[0-9]+(/[1-9][0-9]*)?", entry)
    if not (exact or type(entry) in (int, float)):
        raise ValueError(f"expected a number; got {entry!r}")
    value = Fraction(entry) if exact else entry
    if not abs(value) <= sys.float_info.max:
        raise ValueError("a number is NaN, or too large for a float")
    return value if exact else float(value)


def _position(entry: Any, length: int) -> int:
    if not (type(entry) is int and 0 <= entry < length):
        raise ValueError(f"expected a position among {length}; got {entry!r}")
    return entry


def _list(entry: Any) -> list[Any]:
    if not isinstance(entry, list):
        raise ValueError(f"expected a list; got {entry!r}")
    return entry
