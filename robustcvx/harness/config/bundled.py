"""The configs that ship with the package, which run by name."""

import re
from pathlib import Path

from robustcvx.core.errors import InputError, unknown_name

_PACKAGE = Path(__file__).resolve().parents[2]
_REFERENCE = re.compile(r"""["']([^"':\n]+\.py):""")


def bundled_configs() -> dict[str, Path]:
    """By name. A wheel has them inside the package, and a checkout has them beside it."""
    inside = _PACKAGE / "configs"
    folder = inside if inside.is_dir() else _PACKAGE.parent / "configs"
    paths = sorted(folder.rglob("*.toml"))
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in paths}


def find_config(name: str | Path) -> Path:
    """The file of this name, with or without .toml, or else the bundled config."""
    path = Path(name)
    for candidate in (path, Path(f"{path}.toml")):
        if candidate.exists() and not candidate.is_dir():
            return candidate
    bundled, bare = bundled_configs(), path.as_posix().removesuffix(".toml")
    if bare in bundled:
        return bundled[bare]
    if path.parent != Path() or path.is_dir():
        return path  # reading it says what is wrong
    nearby = [other.name for other in Path().glob("*.toml") if other.name != "pyproject.toml"]
    raise unknown_name("file or bundled config", str(name), [*nearby, *bundled])


def summary_of(path: Path) -> str:
    """A bundled config's first line, which is a comment."""
    return path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def copy_config(name: str, destination: Path) -> list[Path]:
    """Copy a bundled config, and the Python files that it names, without overwriting anything.

    Args:
        name: The bundled config.
        destination: The new file if it ends in .toml, or else the folder for it.

    Returns:
        The files written, the config first.
    """
    bundled, name = bundled_configs(), name.removesuffix(".toml")
    if name not in bundled:
        raise unknown_name("bundled config", name, bundled)
    source = bundled[name]
    target = destination if destination.suffix == ".toml" else destination / source.name
    named = dict.fromkeys(_REFERENCE.findall(source.read_text(encoding="utf-8")))
    code = {target.parent / f: source.parent / f for f in named if (source.parent / f).is_file()}
    copies = {target: source} | {new: old for new, old in code.items() if not _is_same(new, old)}
    for new in copies:
        if new.exists() or new.is_symlink():
            raise InputError(f"{new} exists already, so nothing was copied. Name another place.")
    for new, old in copies.items():
        new.parent.mkdir(parents=True, exist_ok=True)
        with new.open("xb") as file:
            file.write(old.read_bytes())
    return list(copies)


def _is_same(new: Path, old: Path) -> bool:
    return new.is_file() and new.read_bytes() == old.read_bytes()
