"""The schema of `bundle.json`, and the names of a bundle's files."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from numpy.typing import NDArray
from pydantic import BaseModel, model_validator

from scorer.calibration import Calibration
from scorer.encoder.config import EncoderCheckpoint
from scorer.results import Advisory, Result
from scorer.rubrics import Rubric

FORMAT_VERSION = 1


MANIFEST_FILE = "bundle.json"


WEIGHTS_FILE = "heads.safetensors"


CARD_FILE = "README.md"


ENCODER_DIRECTORY = "encoder"


class EncoderReference(BaseModel):
    name: str
    revision: str
    fingerprint: str

    @classmethod
    def from_checkpoint(cls, checkpoint: EncoderCheckpoint) -> Self:
        config = checkpoint.spec
        return cls(name=config.name, revision=config.revision, fingerprint=checkpoint.fingerprint)


class MetricGroup(BaseModel):
    """Metric values, with a title that names the evaluation set."""

    title: str
    values: dict[str, float]


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    kind: Literal["mtaa", "lstm"] = "mtaa"
    name: str
    rubric: Rubric
    encoder: EncoderReference | None = None
    recipe: dict[str, Any]
    calibration: dict[str, Calibration]
    usual_distance: float | None = None
    """The 99th percentile of `compute_distance` on the training essays."""
    weak_traits: list[str] = []
    """The traits on which the model did not beat the mean-score baseline."""
    data: list[str] = []
    """The training data sources, with attribution."""
    terms: str = ""
    summary: str = ""
    """One plain sentence on agreement with human raters, shown in the rubric picker."""
    notes: list[str] = []
    metrics: list[MetricGroup] = []

    @model_validator(mode="after")
    def _validate_calibration(self) -> Self:
        if list(self.calibration) != [trait.name for trait in self.rubric.traits]:
            raise ValueError("the calibration doesn't match the rubric's traits")
        return self

    def compute_version(self, weights: Mapping[str, NDArray[Any]]) -> str:
        """Return a hash of `weights` and the fields that affect scores.

        Descriptive fields are excluded.
        """
        scoring_config = self.model_dump_json(include={"encoder", "calibration", "rubric"})
        digest = hashlib.sha256(scoring_config.encode())
        for name in sorted(weights):
            digest.update(weights[name].tobytes())
        return digest.hexdigest()[:12]

    def build_result(self, id: str, predictions: Iterable[float]) -> Result:
        """Calibrate one essay's `predictions`, in trait order, into a `Result`."""
        traits = {
            trait.name: self.calibration[trait.name].calibrate_prediction(trait, float(value))
            for trait, value in zip(self.rubric.traits, predictions, strict=True)
        }
        overall_score = self.rubric.compute_overall(
            {name: trait.score for name, trait in traits.items()}
        )
        result = Result(id=id, model=self.name, overall=overall_score, traits=traits)
        if weak_labels := [
            trait.label for trait in self.rubric.traits if trait.name in self.weak_traits
        ]:
            message = (
                f"For {', '.join(weak_labels)}, "
                "the suggested scores are no better than the average score."
            )
            result.advisories = [Advisory(code="weak_model", message=message)]
        return result
