import json
import secrets
from typing import Any

from django.db import transaction
from django.utils.text import slugify

from grading.accounts.models import User
from grading.assignments.models import Assignment, Rubric
from grading.assignments.services import save_assignment
from grading.assignments.validators import MAX_WEIGHT
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.strings import sanitize_text
from grading.courses.selectors import get_teacher_courses
from scorer.bundles import list_bundled_names, read_manifest
from scorer.errors import RubricError
from scorer.rubrics import Trait, parse_rubric

MAX_LABEL_LENGTH = 100
MAX_TEXT_LENGTH = 1_000
MAX_DESCRIPTORS = 30
MAX_SCORE = 1_000
MIN_STEP = 0.01


def sync_bundled_rubrics() -> None:
    """Create or update a `Rubric` for each bundled model, with the same name.

    Runs after every `migrate`.
    """
    for name in list_bundled_names():
        manifest = read_manifest(name)
        defaults = {"definition": manifest.rubric.model_dump(mode="json")}
        Rubric.objects.update_or_create(
            name=name, defaults=defaults, create_defaults=defaults | {"bundle": name}
        )
        # A rubric with another promoted model keeps that model's `summary` and `terms`.
        Rubric.objects.filter(bundle=name).update(summary=manifest.summary, terms=manifest.terms)


def create_rubric(owner: User, definition: Any) -> Rubric:
    """Validate `definition`, a parsed rubric file, and create a rubric for `owner`."""
    validated_definition = _validate_definition(definition)
    validated_definition["name"] = (
        f"{slugify(validated_definition['label'])[:80] or 'rubric'}-{secrets.token_hex(4)}"
    )
    return Rubric.objects.create(
        name=validated_definition["name"], definition=validated_definition, owner=owner
    )


@transaction.atomic
def revise_rubric(rubric: Rubric, definition: Any) -> Rubric:
    """Apply `definition` to a custom `rubric` and return the `Rubric` that has the change.

    Assignments with submissions, and other teachers' assignments, keep the unchanged rubric. If
    there are any, a new rubric is created and only the owner's assignments without submissions move
    to it.
    """
    current_rubric = Rubric.objects.select_for_update().filter(pk=rubric.pk, retired=False).first()
    if not (current_rubric and current_rubric.owner):
        message = "This rubric was replaced or deleted. Change its newest version, or make a copy."
        raise ConflictError(message, code="rubric_retired")
    validated_definition = _validate_definition(definition) | {"name": current_rubric.name}
    if validated_definition == current_rubric.definition:
        return current_rubric
    # As in `save_assignment`, the lock waits for submissions that are being stored.
    assignments = list(current_rubric.assignments.select_for_update().order_by("pk"))
    movable_query = current_rubric.assignments.filter(
        course__in=get_teacher_courses(current_rubric.owner), submissions=None
    )
    movable_assignments = list(movable_query)
    if len(movable_assignments) == len(assignments):
        revised_rubric = Rubric(
            pk=current_rubric.pk,
            name=current_rubric.name,
            definition=validated_definition,
            owner=current_rubric.owner,
        )
        revised_rubric.first_id = current_rubric.first_id
    else:
        revised_rubric = create_rubric(current_rubric.owner, validated_definition)
        revised_rubric.first_id = current_rubric.first_id or current_rubric.pk
        Rubric.objects.filter(pk=current_rubric.pk).update(retired=True)
    if revised_rubric.scales == current_rubric.scales:
        revised_rubric.bundle, revised_rubric.summary, revised_rubric.terms = (
            current_rubric.bundle,
            current_rubric.summary,
            current_rubric.terms,
        )
    revised_rubric.save()
    for assignment in movable_assignments:
        assignment.rubric = revised_rubric
        if revised_rubric.scales != current_rubric.scales:
            assignment.weights, assignment.grade_table, assignment.pass_score = {}, [], None
            assignment.conversion = ""
            assignment.feedback = Assignment.Feedback.AFTER_REVIEW
        save_assignment(assignment)
    return revised_rubric


def retire_rubric(rubric: Rubric) -> None:
    """Set `rubric.retired`, which removes it from the choices. Existing assignments keep it."""
    rubric.retired = True
    rubric.save(update_fields=["retired"])


def _validate_definition(definition: Any) -> dict[str, Any]:
    if not isinstance(definition, dict):
        raise _build_definition_error("A rubric is an object with a label and a list of traits.")
    text = json.dumps(definition, ensure_ascii=False)
    if sanitize_text(text) != text or "\\u0000" in text:
        raise _build_definition_error("The rubric holds a character that can't be stored.")
    try:
        parsed_rubric = parse_rubric({"name": definition.get("label"), **definition})
    except RubricError as error:
        raise _build_definition_error(str(error)) from error
    if (
        len(parsed_rubric.label) > MAX_LABEL_LENGTH
        or len(parsed_rubric.description) > MAX_TEXT_LENGTH
    ):
        raise _build_definition_error(_TOO_LONG_MESSAGE)
    for trait in parsed_rubric.traits:
        _check_trait(trait)
    if len({trait.label.casefold() for trait in parsed_rubric.traits}) < len(parsed_rubric.traits):
        raise _build_definition_error("Two criteria have the same name.")
    return parsed_rubric.model_dump(mode="json")


_TOO_LONG_MESSAGE = (
    f"A label has at most {MAX_LABEL_LENGTH} characters, "
    f"and a description or descriptor {MAX_TEXT_LENGTH:,}."
)


def _check_trait(trait: Trait) -> None:
    max_descriptor_length = max(map(len, trait.descriptors.values()), default=0)
    if len(trait.label) > MAX_LABEL_LENGTH or max_descriptor_length > MAX_TEXT_LENGTH:
        raise _build_definition_error(_TOO_LONG_MESSAGE)
    if len(trait.descriptors) > MAX_DESCRIPTORS:
        raise _build_definition_error(f"{trait.label} has more than {MAX_DESCRIPTORS} descriptors.")
    if trait.min < 0 or trait.max > MAX_SCORE or trait.step < MIN_STEP:
        scale = f"from 0 to {MAX_SCORE:,}, in steps of {MIN_STEP} or more"
        raise _build_definition_error(f"{trait.label} needs a scale that lies {scale}.")
    if trait.weight > MAX_WEIGHT:
        raise _build_definition_error(f"{trait.label} has a weight above {MAX_WEIGHT:,}.")


def _build_definition_error(message: str) -> ServiceError:
    return ServiceError(message, code="invalid", field="definition")
