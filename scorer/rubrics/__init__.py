"""Rubrics: the traits that an essay is scored on, and their scales."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from scorer.errors import RubricError, format_validation_error

MAX_TRAITS = 20
MAX_STEPS = 200
_TOLERANCE = 1e-6


def _round_to_step(value: float, origin: float, step: float) -> float:
    """Round `value` to an integer number of steps from `origin`. Ties round up."""
    return round(origin + math.floor((value - origin) / step + 0.5 + _TOLERANCE) * step, 6)


class Trait(BaseModel):
    """One scored criterion. `descriptors` maps a score to the description of that level."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=60)
    label: str = ""
    min: float
    max: float
    step: float = Field(default=1, gt=0)
    weight: float = Field(default=1, ge=0)
    descriptors: dict[float, str] = {}

    @model_validator(mode="after")
    def _validate_scale(self) -> Self:
        step_count = (self.max - self.min) / self.step
        if step_count <= 0:
            raise ValueError("max must be above min")
        if step_count > MAX_STEPS:
            raise ValueError(f"a scale has at most {MAX_STEPS} steps")
        if abs(step_count - round(step_count)) > _TOLERANCE:
            raise ValueError("min to max must be a whole number of steps")
        for score in self.descriptors:
            if not self.is_valid_score(score):
                raise ValueError(f"the descriptor for {score:g} is not on the scale")
        self.label = self.label or self.name.replace("_", " ").capitalize()
        return self

    @property
    def scale(self) -> list[float]:
        """All valid scores, in ascending order."""
        count = round((self.max - self.min) / self.step) + 1
        return [round(self.min + index * self.step, 6) for index in range(count)]

    def round_to_scale(self, value: float) -> float:
        """Return the valid score nearest to `value`."""
        return min(max(_round_to_step(value, self.min, self.step), self.min), self.max)

    def is_valid_score(self, value: float) -> bool:
        return math.isfinite(value) and abs(self.round_to_scale(value) - value) < _TOLERANCE

    def get_descriptor(self, score: float) -> str:
        """Return the descriptor of the highest level at or below `score`, else the lowest."""
        if not self.descriptors:
            return ""
        eligible_levels = [level for level in self.descriptors if level <= score]
        return self.descriptors[max(eligible_levels) if eligible_levels else min(self.descriptors)]


class Rubric(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1, max_length=100)
    label: str = ""
    description: str = ""
    traits: list[Trait] = Field(min_length=1, max_length=MAX_TRAITS)

    @model_validator(mode="after")
    def _validate_traits(self) -> Self:
        if len({trait.name.casefold() for trait in self.traits}) < len(self.traits):
            raise ValueError("two traits have the same name")
        if not any(trait.weight for trait in self.traits):
            raise ValueError("at least one trait needs a weight above 0")
        self.label = self.label or self.name
        return self

    def compute_overall(self, scores: Mapping[str, float]) -> float:
        """Return the weighted mean of `scores`, rounded to the smallest step of any trait."""
        weighted_sum = sum(trait.weight * scores[trait.name] for trait in self.traits)
        mean = weighted_sum / sum(trait.weight for trait in self.traits)
        finest_trait = min(self.traits, key=lambda trait: trait.step)
        return _round_to_step(mean, finest_trait.min, finest_trait.step)


def parse_rubric(source: str | bytes | Mapping[str, object]) -> Rubric:
    """Parse and validate `source`, JSON or a mapping. Raises `RubricError` if it is invalid."""
    try:
        if isinstance(source, str | bytes):
            return Rubric.model_validate_json(source)
        return Rubric.model_validate(source)
    except ValidationError as error:
        raise RubricError(f"The rubric is not valid: {format_validation_error(error)}.") from error


def list_rubric_names() -> list[str]:
    """Return the names of the bundled rubrics: the JSON files in this package."""
    return sorted(path.stem for path in Path(__file__).parent.glob("*.json"))


def load_rubric(rubric: str | Path) -> Rubric:
    """Load `rubric`, the name of a bundled rubric or the path of a JSON file."""
    is_bundled = rubric in list_rubric_names()
    path = Path(__file__).with_name(f"{rubric}.json") if is_bundled else Path(rubric)
    try:
        return parse_rubric(json.loads(path.read_bytes()))
    except OSError as error:
        names = ", ".join(list_rubric_names())
        raise RubricError(f"No rubric '{rubric}'. Give a JSON file or one of: {names}.") from error
    except ValueError as error:
        raise RubricError(f"{path.name} is not valid JSON: {error}.") from error
