"""Write the digests of the essays that each bundled model was trained on.

An admin may upload these same public essays, and no comparison may then count them as unseen.
Run it again whenever a bundled model's training data changes:
`python -m benchmarks.training_digests`.
"""

import numpy as np
from safetensors.numpy import save

from benchmarks import corpora
from benchmarks.ielts_lstm import build_splits, load_ielts_dataset
from scorer.datasets import open_table
from scorer.documents import essay_from_row
from scorer.splits import TRAINING_DIGESTS_PATH, hash_text


def _load_asap_texts(name: str) -> list[str]:
    """Return the texts as published, with masked names, which is the form that gets uploaded."""
    rows = open_table(corpora.get_data_directory() / "asap" / f"{name}.csv.gz").rows
    return [essay_from_row(row).text for row in rows if row.cells["split"] == "train"]


def main() -> None:
    texts = {
        "ellipse": [essay.text for essay in corpora.load_ellipse("train", "extra").essays],
        "argumentative": _load_asap_texts("argumentative"),
        "source-dependent": _load_asap_texts("source-dependent"),
        "ielts": [essay.text for essay in load_ielts_dataset("scored").essays],
        "ielts-lstm": [essay.text for essay in build_splits()["training"].essays],
    }
    keys = {name: np.unique([hash_text(text) for text in values]) for name, values in texts.items()}
    TRAINING_DIGESTS_PATH.write_bytes(save(keys))
    print({name: len(values) for name, values in keys.items()})


if __name__ == "__main__":
    main()
