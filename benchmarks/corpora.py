"""Loads the public datasets from the directory that `TRAITMARK_DATA` names."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from scorer.datasets import Dataset, read_dataset
from scorer.rubrics import load_rubric

# ASAP masks names as @PERSON1 and so on. Real essays have no masks, so these replace them.
_MASK_REPLACEMENTS = {
    "CAPS": ("Facebook", "Google", "Internet", "English", "American", "Library", "Spanish"),
    "NUM": ("two", "10", "three", "five", "20", "100"),
    "MONTH": ("may",),  # nearly always the verb, masked by mistake
    "LOCATION": ("America", "China", "Florida", "Europe", "Japan", "Canada"),
    "ORGANIZATION": ("Harvard", "Microsoft", "NASA", "Yale", "Apple"),
    "PERSON": ("Smith", "Johnson", "Maria", "David", "Lee", "Brown"),
    "PERCENT": ("80%", "45%", "60%", "25%"),
    "DATE": ("2009", "summer", "Monday", "2005"),
    "MONEY": ("$100", "$20"),
    "TIME": ("night", "morning"),
    "DR": ("Dr. Smith",),
    "STATE": ("Texas",),
    "CITY": ("Boston",),
    "EMAIL": ("email",),
}
_MASK = re.compile(rf"@({'|'.join(_MASK_REPLACEMENTS)})(\d*)")


def get_data_directory() -> Path:
    """Return the directory that contains ellipse/, asap/, ielts/ and errors/."""
    configured_path = os.environ.get("TRAITMARK_DATA", "")
    for directory in (Path(configured_path), Path(configured_path, "data")):
        if configured_path and (directory / "ellipse").is_dir():
            return directory
    sys.exit("Set TRAITMARK_DATA to the directory that holds ellipse/, asap/, ielts/ and errors/.")


def load_ellipse(*splits: str) -> Dataset:
    """Concatenate `splits`, which are any of train, extra and test, in the given order."""
    paths = [get_data_directory() / "ellipse" / f"{split}.csv.gz" for split in splits]
    return read_dataset(paths, load_rubric("ellipse"))


def load_asap(name: str, split: str | None = None) -> Dataset:
    """Load `argumentative` or `source-dependent`, unmasked, on each set's original scale."""
    dataset = read_dataset([get_data_directory() / "asap" / f"{name}.csv.gz"], load_rubric(name))
    dataset = replace(
        dataset, essays=[replace(essay, text=unmask_names(essay.text)) for essay in dataset.essays]
    )
    return dataset.take(
        index for index, cells in enumerate(dataset.cells) if split in (None, cells["split"])
    )


def unmask_names(text: str) -> str:
    def get_replacement(mask: re.Match[str]) -> str:
        options = _MASK_REPLACEMENTS[mask[1]]
        return options[(int(mask[2] or 0) + len(text)) % len(options)]

    return _MASK.sub(get_replacement, text)
