"""Where other people's data comes from. None of it is bundled."""

import os
from pathlib import Path
from typing import NamedTuple

from robustcvx.core.errors import InputError

DATA_VARIABLE = "ROBUSTCVX_DATA"
RAW_FILES = "https://raw.githubusercontent.com"
EUROPE_STEM = "POPRES_08_24_01.EuroThinFinal.LD_0.8.exLD.out0-PCA"


class Source(NamedTuple):
    """A file in its authors' repository, at a fixed commit."""

    collection: str
    commit: str
    path: str
    sha256: str

    @property
    def url(self) -> str:
        return f"{RAW_FILES}/{self.commit}/{self.path}"


def _collection(name: str, commit: str, files: dict[str, tuple[str, str]]) -> dict[str, Source]:
    return {file: Source(name, commit, *place) for file, place in files.items()}


_ENRON_ATTACKS = "svm/diaries/enron/eps-10_wd-9_exact_L2_grad_rep-2_all_attacks"
SOURCES = {
    **_collection(
        "europe",
        "NovembreLab/Novembre_etal_2008_misc/7f714cba1ffb871a7af72a34268907ff9045a5e2",
        {
            f"{EUROPE_STEM}.eigs": (
                f"files/{EUROPE_STEM}.eigs",
                "dc1bcb2c1fd4c7a4bf9972f34a8dbf82e2fff845d81fbaa8257837e85c6c754a",
            ),
            f"{EUROPE_STEM}.eval": (
                f"files/{EUROPE_STEM}.eval",
                "bd0b6c692a9aa0f5dca180efef43a8326b00159a077544cd38630f6eaacf2ffd",
            ),
            "PCA.txt": (
                "files/PCA.txt",
                "5715aa26e23125c6fbcb4521d81b527bad3a18f877b342c6b07bf2806078ec8f",
            ),
        },
    ),
    **_collection(
        "sever",
        "hoonose/sever/c51762258e17d36fdbb92b597cb9803a309c8cd1",
        {
            "qsar.mat": (
                "linreg/data/qsar.mat",
                "b3cabe8fd388f5d44d6675e32b061fa4b134f64c1ac0c781d3313ef92653dd72",
            ),
            "enron_data.mat": (
                "svm/data/enron_data.mat",
                "6e75481bb537d9adf419ecb74f8827aeed19486d4eaedd3a1b17a424f456dc24",
            ),
            "enron_attack_eps0.01_grad_8.mat": (
                f"{_ENRON_ATTACKS}/8.mat",
                "faa7f9351b305484e451979db2debfedd9ab07a8ad18f880c5935d5b2682151c",
            ),
            "enron_attack_eps0.01_grad_13.mat": (
                f"{_ENRON_ATTACKS}/13.mat",
                "7cd2c4c9f457b27d07ab838e295888a6b2c764bb5ba8c559cfa4572c4d4ed6ec",
            ),
            "enron_attack_eps0.01_grad_36.mat": (
                f"{_ENRON_ATTACKS}/36.mat",
                "2017e710ba89c2d7425ed66d67cb77e4fceda492436e1a8ea657b1bc36db6a37",
            ),
        },
    ),
    **_collection(
        "embeddings",
        "cullena20/RobustMeanEstimation/7c68ff46deb106a3e3d1483c2171a50ae2274c7a",
        {
            "MiniLLM384field_embeddings.npz": (
                "Embeddings/LLMEmbeddings/MiniLLM384field_embeddings.npz",
                "9ae0aea7d2224be98b7c07293bf384e086b8de76dfbba7c69c37af312fff60e8",
            ),
        },
    ),
    **_collection(
        "odds",
        "yzhao062/pyod/34f7996effac700a5166d882d5e94c6e6078fae3",
        {
            "cardio.mat": (
                "notebooks/data/cardio.mat",
                "5e568b6a73711012c481fa6cc984ab9c68e9a4fa44d6aeb3b43efa381c3f695b",
            ),
            "ionosphere.mat": (
                "notebooks/data/ionosphere.mat",
                "8ac5dfa6f47db4acdfe10615489b7f7dd015d79d5b381ce641e72baca3cfefb0",
            ),
            "musk.mat": (
                "notebooks/data/musk.mat",
                "50bbf414caceb66cfe6f6b1eb7c1ff7c6eb1e6d87173f7bb597ba55cd3dc5493",
            ),
            "satimage-2.mat": (
                "notebooks/data/satimage-2.mat",
                "95c37a07cea2cb201f6900d14f521510e10b6b2f0074c06ac46d3157440ec67b",
            ),
        },
    ),
}


def data_file(name: str, folder: str | Path | None = None) -> Path:
    """The path of a file in `SOURCES`.

    It is looked for in `folder`, or else in the one that ROBUSTCVX_DATA names, and in that
    folder's sub-folder for its collection. With neither, it is downloaded once to the user's
    cache, and its hash is checked.
    """
    source, folder = SOURCES[name], folder or os.environ.get(DATA_VARIABLE)
    if not folder:
        return _downloaded(name, source)
    return _in_folder(folder, source.collection, name, f"Save it there from {source.url}.")


def table_file(dataset: str, folder: str | Path | None = None) -> Path:
    """The path of a real table. It is looked for as in `data_file`, but is never downloaded."""
    advice = "The repository's `python experiments/write_tables.py FOLDER` writes the tables."
    folder = folder or os.environ.get(DATA_VARIABLE)
    if not folder:
        raise InputError(
            f"No folder is given for the table {dataset}. {advice} Then give that folder as "
            f"`folder`, or in {DATA_VARIABLE}."
        )
    return _in_folder(folder, "tables", f"{dataset}.csv.gz", advice)


def _in_folder(folder: str | Path, collection: str, name: str, advice: str) -> Path:
    root = Path(folder).expanduser()
    for path in (root / name, root / collection / name):
        if path.is_file():
            return path
    raise InputError(f"{root} has no {name}. {advice}")


def _downloaded(name: str, source: Source) -> Path:
    import pooch

    cache = pooch.os_cache("robustcvx") / source.collection
    try:
        return Path(pooch.retrieve(source.url, source.sha256, fname=name, path=cache))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't download {source.url} ({type(error).__name__}: {error}). If you have a copy, "
            f"save it as {name} and give its folder as `folder`, or in {DATA_VARIABLE}."
        ) from None
