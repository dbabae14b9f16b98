"""The rubric editor's forms, which preserve input when traits are added or removed."""

import re
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import slugify
from rapidfuzz import fuzz

from grading.assignments.rubrics import services
from grading.assignments.validators import MAX_WEIGHT
from scorer.rubrics import MAX_STEPS, MAX_TRAITS, Rubric, Trait

FormData = dict[str, Any]

MIN_LABEL_SIMILARITY = 70
DEFAULT_TRAIT_DATA: FormData = {"min": "1", "max": "4", "step": "1", "weight": "1"}
MAX_DEFAULT_LEVELS = 11
_LEVEL_KEY = re.compile(r"level_(\d{1,4}(?:\.\d{1,6})?)")
_TRAIT_KEY = re.compile(r"t(\d\d?)-(.+)")


def _build_number_field(label: str, min_value: float, max_value: float) -> forms.FloatField:
    return forms.FloatField(label=label, min_value=min_value, max_value=max_value)


def _parse_scale(trait_data: FormData) -> Trait | None:
    try:
        numbers = {key: trait_data.get(key) for key in ("min", "max", "step")}
        return Trait.model_validate({"name": "scale", **numbers})
    except ValueError:
        return None


def _get_levels(trait_data: FormData) -> list[float]:
    """Return the subsampled levels of the scale, plus any that have a descriptor, in descending
    order.
    """
    trait = _parse_scale(trait_data)
    scale = trait.scale if trait else []
    stride = max(1, -(-(len(scale) - 1) // (MAX_DEFAULT_LEVELS - 1)))
    descriptor_matches = [
        _LEVEL_KEY.fullmatch(key) for key, text in trait_data.items() if str(text).strip()
    ]
    levels = {
        *scale[::stride],
        *scale[-1:],
        *(float(match[1]) for match in descriptor_matches if match),
    }
    return sorted(levels, reverse=True)[: services.MAX_DESCRIPTORS + MAX_DEFAULT_LEVELS]


class RubricMetadataForm(forms.Form):
    label = forms.CharField(label="Rubric name", max_length=services.MAX_LABEL_LENGTH)
    description = forms.CharField(
        required=False,
        max_length=services.MAX_TEXT_LENGTH,
        help_text="Optional. A line on what it is for.",
    )


class TraitForm(forms.Form):
    name = forms.CharField(required=False, widget=forms.HiddenInput)
    label = forms.CharField(label="Criterion name", max_length=services.MAX_LABEL_LENGTH)
    min = _build_number_field("Minimum", 0, services.MAX_SCORE)
    max = _build_number_field("Maximum", 0, services.MAX_SCORE)
    step = _build_number_field("In steps of", services.MIN_STEP, services.MAX_SCORE)
    weight = _build_number_field("Weight", 0, MAX_WEIGHT)

    def __init__(self, data: QueryDict | None, trait_data: FormData, index: int) -> None:
        super().__init__(data, initial=trait_data, prefix=f"t{index}")
        self.levels = {f"level_{level:.10g}": level for level in _get_levels(trait_data)}
        for name, level in self.levels.items():
            self.fields[name] = forms.CharField(
                label=f"{level:.10g}",
                required=False,
                max_length=services.MAX_TEXT_LENGTH,
                widget=forms.Textarea({"rows": 1}),
            )

    @property
    def level_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.levels]

    def clean(self) -> FormData:
        data = self.cleaned_data
        if not data.keys() >= {"min", "max", "step"}:
            return data
        trait = _parse_scale(data)
        if data["max"] <= data["min"]:
            self.add_error("max", "This must be above the minimum score.")
        elif trait is None:
            message = f"The steps must land on the maximum score, in {MAX_STEPS} steps or fewer."
            self.add_error("step", message)
        for name, level in self.levels.items():
            if trait and data.get(name) and not trait.is_valid_score(level):
                self.add_error(name, "This score isn't on the scale. Move or clear these words.")
        return data

    @property
    def trait(self) -> FormData:
        data = self.cleaned_data
        descriptors = {level: data[name] for name, level in self.levels.items() if data[name]}
        values = {key: data[key] for key in ("label", "min", "max", "step", "weight")}
        return values | {"descriptors": dict(sorted(descriptors.items()))}


class RubricEditor:
    """The editor's forms, built from `initial_spec`, or from `post_data` after adding or removing a
    trait.
    """

    def __init__(self, post_data: QueryDict | None, initial_spec: Rubric | None) -> None:
        self.initial_spec = initial_spec
        if post_data is None:
            metadata = (
                initial_spec.model_dump(include={"label", "description"}) if initial_spec else {}
            )
            traits_data = (
                [_to_form_data(trait) for trait in initial_spec.traits]
                if initial_spec
                else [DEFAULT_TRAIT_DATA]
            )
        else:
            metadata, traits_data = post_data.dict(), _parse_posted_traits(post_data)
        bound_data = post_data if post_data and "save" in post_data else None
        self.metadata_form = RubricMetadataForm(bound_data, initial=metadata)
        self.traits = [
            TraitForm(bound_data, trait_data, index) for index, trait_data in enumerate(traits_data)
        ]
        if post_data and post_data.keys() & {"add", "remove"}:
            self.traits[-1].fields["label"].widget.attrs["autofocus"] = True
        self.can_add_trait = len(traits_data) < MAX_TRAITS

    def is_valid(self) -> bool:
        return all([form.is_valid() for form in (self.metadata_form, *self.traits)])  # noqa: C419

    @property
    def has_errors(self) -> bool:
        return any(form.errors for form in (self.metadata_form, *self.traits))

    @property
    def definition(self) -> FormData:
        """The rubric definition.

        Trait names are keys in reviews and fits, so only a replaced trait gets a new name.
        """
        unmatched_traits = (
            {trait.name: trait for trait in self.initial_spec.traits} if self.initial_spec else {}
        )
        traits, names = [], set(unmatched_traits)
        for trait_number, form in enumerate(self.traits, 1):
            name = form.cleaned_data["name"]
            if name not in unmatched_traits or not _is_same_trait(
                unmatched_traits[name], form.trait
            ):
                name = slugify(form.cleaned_data["label"], allow_unicode=True).replace("-", "_")
                name = name[:50] or "trait"
                name = f"{name}_{trait_number}" if name in names else name
            unmatched_traits.pop(name, None)
            names.add(name)
            traits.append({"name": name, **form.trait})
        return {**self.metadata_form.cleaned_data, "traits": traits}


def _is_same_trait(previous_trait: Trait, trait_data: FormData) -> bool:
    """Return whether `trait_data` has a label similar to that of `previous_trait`, or the same
    descriptors.
    """
    if (
        fuzz.ratio(previous_trait.label.casefold(), trait_data["label"].casefold())
        >= MIN_LABEL_SIMILARITY
    ):
        return True
    return (
        bool(previous_trait.descriptors) and previous_trait.descriptors == trait_data["descriptors"]
    )


def _to_form_data(trait: Trait) -> FormData:
    numbers = {key: f"{getattr(trait, key):.10g}" for key in DEFAULT_TRAIT_DATA}
    levels = {f"level_{level:.10g}": text for level, text in trait.descriptors.items()}
    return {"name": trait.name, "label": trait.label, **numbers, **levels}


def _parse_posted_traits(post_data: QueryDict) -> list[FormData]:
    traits_by_index: dict[int, FormData] = {}
    for key, value in post_data.items():
        if match := _TRAIT_KEY.fullmatch(key):
            traits_by_index.setdefault(int(match[1]), {})[match[2]] = value
    traits_data = [
        traits_by_index[index]
        for index in sorted(traits_by_index)
        if str(index) != post_data.get("remove")
    ]
    if "add" in post_data or not traits_data:
        last_trait = traits_data[-1] if traits_data else DEFAULT_TRAIT_DATA
        traits_data.append(
            {key: last_trait.get(key) for key in DEFAULT_TRAIT_DATA} | {"weight": "1"}
        )
    return traits_data[:MAX_TRAITS]
