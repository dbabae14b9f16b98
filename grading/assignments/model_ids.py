"""Model ids, as stored in `Rubric.bundle` and `Assignment.kept_bundle`.

A bundled model's id is its name, and a stored model's comes from `build_stored_model_id`. The
prefix says whether the model derives from the bundled weights, so disabling those is reversible and
needs no query or data change. An empty id means no model.
"""

from django.db.models import Case, CharField, Expression, Value, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import StartsWith

from scorer.bundles import is_bundled_weights_enabled

_FREE_PREFIX = "free:"


def build_stored_model_id(rubric_id: int, version: str, *, on_bundled_weights: bool) -> str:
    return f"{'derived:' if on_bundled_weights else _FREE_PREFIX}{rubric_id}:{version}"


def is_stored(bundle: str) -> bool:
    return ":" in bundle


def is_derived(bundle: str) -> bool:
    """Return whether the model with id `bundle` is bundled or derived from the bundled weights."""
    return not bundle.startswith(_FREE_PREFIX)


def get_usable_model_id(bundle: str) -> str:
    """Return `bundle`, or an empty string if it needs bundled weights that are disabled."""
    return bundle if is_bundled_weights_enabled() or not is_derived(bundle) else ""


def build_bundle_expression(lookup_prefix: str = "") -> Expression:
    """Return `Assignment.bundle` as a query expression.

    `lookup_prefix` is the path to the assignment, such as "assignment__".
    """
    model_id = Coalesce(f"{lookup_prefix}kept_bundle", f"{lookup_prefix}rubric__bundle")
    if is_bundled_weights_enabled():
        return model_id
    return Case(
        When(StartsWith(model_id, _FREE_PREFIX), model_id),
        default=Value(""),
        output_field=CharField(),
    )
