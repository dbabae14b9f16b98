"""The datasets that fits are measured on: a pool to sample from, and a test set."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks import corpora
from scorer.datasets import Dataset, open_table
from scorer.documents import Row, essay_from_row
from scorer.rubrics import Rubric, Trait
from scorer.text import NormalizedText
from scorer.validation import validate_essay

CEFR_LEVELS = ("A1", "A2", "B1", "B2", "C1", "C2")


@dataclass(frozen=True)
class Task:
    """`pool` and `test` are shuffled, so their first rows are a random sample."""

    name: str
    pool: Dataset
    test: Dataset

    def take_sample(self, pool_size: int, test_size: int) -> Task:
        pool_size, test_size = min(pool_size, len(self.pool)), min(test_size, len(self.test))
        return Task(self.name, self.pool.take(range(pool_size)), self.test.take(range(test_size)))


def iter_asap_tasks() -> Iterator[Task]:
    """Yield each of the six prompts on its own scale, with the MTAA paper's split."""
    for genre in ("argumentative", "source-dependent"):
        dataset = corpora.load_asap(genre)
        for prompt in sorted(set(dataset.get_column("essay_set"))):
            scale_override = {"max": 3} if prompt in ("3", "4") else {}
            traits = [
                trait.model_copy(update=scale_override | {"descriptors": {}})
                for trait in dataset.rubric.traits
            ]
            prompt_data = dataset.take(
                np.flatnonzero(np.array(dataset.get_column("essay_set")) == prompt)
            )
            prompt_data = Dataset(
                Rubric(name=genre, traits=traits),
                prompt_data.essays,
                prompt_data.scores,
                prompt_data.cells,
            )
            yield _split_dataset(
                f"ASAP++ {prompt}", prompt_data, np.array(prompt_data.get_column("split")) == "test"
            )


def build_ielts_task() -> Task:
    """Return the IELTS task, split by question."""
    rows = _read_rows("ielts/scored")
    dataset = _build_dataset(
        rows, Trait(name="band", min=0, max=9, step=0.5), lambda cells: cells["overall"]
    )
    questions = [
        "".join(filter(str.isalnum, essay.prompt.lower()))[:50] for essay in dataset.essays
    ]
    return _split_dataset("IELTS", dataset, _select_test_groups(questions))


def build_fce_task() -> Task:
    """Use each script's first answer, labeled with the whole script's score."""
    rows = [row for row in _read_rows("errors/fce") if row.cells["answer"] == "answer1"]
    dataset = _build_dataset(
        rows, Trait(name="mark", min=0, max=40), lambda cells: cells["score"] or "nan"
    )
    return _split_dataset("FCE", dataset, _select_test_groups(dataset.get_column("file")))


def build_cefr_task() -> Task:
    pool_rows, test_rows = _read_rows("errors/wi-train"), _read_rows("errors/wi-dev")
    level_trait = Trait(name="level", min=1, max=len(CEFR_LEVELS))
    dataset = _build_dataset(
        pool_rows + test_rows, level_trait, lambda cells: CEFR_LEVELS.index(cells["cefr"][:2]) + 1
    )
    return _split_dataset("CEFR", dataset, np.arange(len(dataset)) >= len(pool_rows))


def _read_rows(name: str) -> list[Row]:
    return open_table(corpora.get_data_directory() / f"{name}.csv.gz").rows


def _build_dataset(
    rows: Sequence[Row], trait: Trait, get_score: Callable[[dict[str, str]], str | float]
) -> Dataset:
    scores = np.array([[float(get_score(row.cells))] for row in rows], np.float32)
    essays, cells = [essay_from_row(row) for row in rows], [row.cells for row in rows]
    return Dataset(Rubric(name=trait.name, traits=[trait]), essays, scores, cells)


def _select_test_groups(groups: Sequence[str]) -> np.ndarray:
    names = np.random.default_rng(0).permutation(sorted(set(groups)))
    return np.isin(groups, names[: len(names) // 3])


def _split_dataset(name: str, dataset: Dataset, is_test: np.ndarray) -> Task:
    order = [
        index
        for index in np.random.default_rng(0).permutation(len(dataset))
        if not np.isnan(dataset.scores[index]).any()
        and isinstance(validate_essay(dataset.essays[index].text), NormalizedText)
    ]
    pool_indices, test_indices = (
        [index for index in order if is_test[index] == expected] for expected in (False, True)
    )
    return Task(name, dataset.take(pool_indices), dataset.take(test_indices))
