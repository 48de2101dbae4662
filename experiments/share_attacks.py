"""Run a config's searches, and then every attack that they found against every method.

    python experiments/share_attacks.py CONFIG FOLDER [options of `robustcvx run`]

One search can miss an attack that another finds, which would flatter its method. Each data block
must be one setting, with `worst_over = "attack"`.
"""

import subprocess
import sys
from pathlib import Path

import robustcvx as rcx

TRIALS = 20


def main(config: str, folder: str, *options: str) -> None:
    run = [sys.executable, "-m", "robustcvx", "run", config, *options]
    searched, shared = Path(folder, "searched"), Path(folder, "shared")
    subprocess.run([*run, f"--out={searched}"], check=True)
    changes = [f"--set=trials={TRIALS}"]
    blocks = rcx.load_results(searched).groupby("block", sort=False).found_attack
    for number, (_, lines) in enumerate(blocks):
        attacks = ", ".join(line.removeprefix("attack = ") for line in lines.dropna().unique())
        changes.append(f"--set=data.{number}.attack=[{attacks}]")
    subprocess.run([*run, *changes, f"--out={shared}"], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
