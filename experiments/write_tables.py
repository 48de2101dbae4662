"""Write the 14 real tables from the CSV files that come with ISLP and statsmodels.

    pip install --no-deps ISLP==0.6.0 statsmodels
    python experiments/write_tables.py FOLDER

Neither package is imported, so their dependencies (PyTorch among them) are not needed. Rows with
gaps are left out, each category but the first becomes a 0/1 column, and the response comes last.
"""

import argparse
import gzip
import hashlib
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

# For each of ISLP's files, the response and the columns to leave out. Most of those are names, or
# follow from other columns.
ISLP = {
    "Auto": ("mpg", "name"),
    "Bikeshare": ("bikers", "mnth day casual registered"),
    "Boston": ("medv", ""),
    "Caravan": ("Purchase", ""),
    "Carseats": ("Sales", ""),
    "College": ("Apps", ""),
    "Credit": ("Balance", "ID"),
    "Default": ("default", ""),
    "Hitters": ("Salary", ""),
    "OJ": ("Purchase", "SalePriceMM SalePriceCH PriceDiff ListPriceDiff STORE"),
    "Wage": ("wage", "region logwage"),
}
# The start of the SHA-256 of each table's text, as the manual's figures were measured on it.
HASHES = {
    "anes96": "5127044a95af6c9f",
    "auto": "512ed2cc3759a09c",
    "bikeshare": "0a36716f99bab1e3",
    "boston": "918b8125c86e6f24",
    "caravan": "ca33505752988938",
    "carseats": "8ee53148b1d8cfaa",
    "college": "a955a85249a4e1c8",
    "credit": "05d9993186576bfe",
    "default": "5747403ccc6551d3",
    "fair": "58de40264b75c05f",
    "hitters": "9495d175fa6f9014",
    "oj": "1961862a34b8091c",
    "randhie": "8d7277d96fc413f9",
    "wage": "da6ac53034c3eb52",
}


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        sys.exit(f"{name} is missing. Run: pip install --no-deps ISLP==0.6.0 statsmodels")
    return Path(spec.origin).parent


def as_numbers(table: pd.DataFrame, response: str) -> pd.DataFrame:
    table = table.dropna()
    y = pd.get_dummies(table[[response]], drop_first=True).iloc[:, 0]
    X = pd.get_dummies(table.drop(columns=response), drop_first=True)
    return X.assign(**{response: y}).astype(float)


def tables() -> dict[str, pd.DataFrame]:
    islp, statsmodels = package_folder("ISLP") / "data", package_folder("statsmodels") / "datasets"
    found = {
        name.lower(): as_numbers(pd.read_csv(islp / f"{name}.csv").drop(columns=out.split()), y)
        for name, (y, out) in ISLP.items()
    }
    anes = pd.read_csv(statsmodels / "anes96/anes96.csv", sep="\t", quotechar="'")
    anes["logpopul"] = np.log(anes.pop("popul") + 0.1)  # as statsmodels' own loader has it
    fair = pd.read_csv(statsmodels / "fair/fair.csv")
    fair["affair"] = fair.pop("affairs") > 0
    randhie = pd.read_csv(statsmodels / "randhie/randhie.csv").rename(columns={"mdvis": "visits"})
    return found | {
        "anes96": as_numbers(anes, "vote"),
        "fair": as_numbers(fair, "affair"),
        "randhie": as_numbers(randhie, "visits"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the 14 real tables to FOLDER/tables.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder / "tables"
    texts = {
        name: table.to_csv(index=False, float_format="%.10g", lineterminator="\n").encode()
        for name, table in tables().items()
    }
    for name, text in texts.items():
        if not hashlib.sha256(text).hexdigest().startswith(HASHES[name]):
            sys.exit(f"{name} differs from the benchmark's. Try ISLP 0.6.0 and statsmodels 0.15.0.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.csv.gz").write_bytes(gzip.compress(text, mtime=0))
    print(f"Wrote {len(texts)} tables to {folder}.")


if __name__ == "__main__":
    main()
