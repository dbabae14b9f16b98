"""Training and scoring for benchmarks, with each essay encoded once."""

import shutil
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scorer.bundles import BUNDLED_DIRECTORY, WEIGHTS_FILE, Bundle, MetricGroup, get_bundled_encoder
from scorer.bundles.model_card import write_manifest
from scorer.datasets import Dataset
from scorer.mtaa.predictor import MtaaPredictor
from scorer.parts import extract_body
from scorer.recipes import Recipe, load_recipe
from scorer.results import Result
from scorer.text import NormalizedText
from scorer.training.embedding_cache import encode_texts
from scorer.training.train import train_bundle
from scorer.types import Floats
from scorer.validation import validate_essay

ELLIPSE_CITATION = "the ELLIPSE Corpus (Crossley et al. 2023; CC BY-NC-SA 4.0)"
ASAP_CITATION = (
    "ASAP (Hewlett Foundation 2012), with the trait scores of ASAP++ (Mathias and Bhattacharyya "
    "2018); no licence is stated"
)
ENCODER_CITATION = (
    f"Encoder's adapters: 2,972 scored essays of {ELLIPSE_CITATION}, and people's corrections "
    f"in Write & "
    "Improve (Yannakoudakis et al. 2018; Bryant et al. 2019) and CLC FCE (Yannakoudakis, Briscoe "
    "and Medlock 2011), both for non-commercial research and education only."
)


@dataclass(frozen=True)
class AccuracyHarness:
    cache_directory: Path
    temporary_directory: Path
    should_rebuild: bool

    def train_bundle(
        self, dataset: Dataset, recipe: Recipe | None = None, group: str | None = None
    ) -> Bundle:
        output_directory = self.temporary_directory / uuid.uuid4().hex
        return train_bundle(
            dataset,
            recipe or load_recipe("frozen"),
            output_directory,
            group=group,
            work_directory=self.cache_directory,
        )

    def get_bundled_model(self, name: str, dataset: Dataset, group: str | None = None) -> Bundle:
        """Return the packaged model `name`. If `should_rebuild`, train it on `dataset` first."""
        if self.should_rebuild:
            trained_bundle = self.train_bundle(dataset, group=group)
            (BUNDLED_DIRECTORY / name).mkdir(exist_ok=True)
            shutil.copyfile(
                trained_bundle.path / WEIGHTS_FILE, BUNDLED_DIRECTORY / name / WEIGHTS_FILE
            )
            write_manifest(BUNDLED_DIRECTORY / name, trained_bundle.manifest)
        return Bundle.find(name)

    def write_card(self, bundle: Bundle, **card_fields: Any) -> None:
        """If `should_rebuild`, write `card_fields` and the calibration to the manifest."""
        if self.should_rebuild:
            write_manifest(bundle.path, bundle.manifest.model_copy(update=card_fields))

    def encode_essays(self, dataset: Dataset) -> Floats:
        return encode_texts(
            get_bundled_encoder(),
            [extract_body(essay) for essay in dataset.essays],
            self.cache_directory,
        )

    def predict_estimates(self, bundle: Bundle, dataset: Dataset) -> Floats:
        return MtaaPredictor(bundle).predict_vectors(self.encode_essays(dataset))

    def score_dataset(self, bundle: Bundle, dataset: Dataset) -> list[Result]:
        return [
            bundle.manifest.build_result("", estimates)
            for estimates in self.predict_estimates(bundle, dataset)
        ]


def select_scorable_essays(dataset: Dataset) -> Dataset:
    """Drop the essays that the product refuses to score, and print their count."""
    scorable_data = dataset.take(
        index
        for index, essay in enumerate(dataset.essays)
        if isinstance(validate_essay(essay.text), NormalizedText)
    )
    if len(scorable_data) < len(dataset):
        print(
            "Left out, as too short to score: "
            f"{len(dataset) - len(scorable_data)} of {len(dataset):,}"
        )
    return scorable_data


def report_metrics(title: str, values: Mapping[str, float]) -> MetricGroup:
    print(
        f"{title}: " + ", ".join(f"{name} {value:.4f}" for name, value in values.items()),
        flush=True,
    )
    return MetricGroup(
        title=title, values={name: round(value, 4) for name, value in values.items()}
    )
