from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern
from django.utils.text import capfirst

from grading.accounts.models import User
from grading.core.forms import add_errors_to_messages
from grading.core.strings import parse_id
from grading.training import drift, promotions
from grading.training.admin.base import PROMOTE_PERMISSION, PageAdmin
from grading.training.model_registry import get_active_version, get_equivalent_rubrics
from grading.training.models import ActiveModel, ModelVersion

MAX_LISTED_ASSIGNMENTS = 100
MAX_LISTED_PROMOTIONS = 50


def _annotate_model_version(queryset: QuerySet[Any], bundle_field: str) -> QuerySet[Any]:
    """Annotate the origin and date of the `ModelVersion` that `bundle_field` names."""
    versions = ModelVersion.objects.filter(bundle=OuterRef(bundle_field))
    return queryset.annotate(
        model_origin=Subquery(versions.values("origin")),
        model_created_at=Subquery(versions.values("created_at")),
    )


def _format_model_name(instance: Any) -> str | None:
    """Return the model's display name for an `instance` annotated by `_annotate_model_version`."""
    if instance.model_origin is None:
        return None
    version = ModelVersion(origin=instance.model_origin, created_at=instance.model_created_at)
    return capfirst(version.display_name)


@admin.register(ActiveModel)
class ActiveModelAdmin(PageAdmin):
    list_display = ["get_rubric_name", "get_model_name", "owner", "retired", "summary"]
    list_select_related = ["owner"]
    search_fields = ["name", "owner__name"]
    ordering = ["retired", "pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ActiveModel]:
        return _annotate_model_version(super().get_queryset(request), "bundle")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_extra_urls(self) -> Iterable[URLPattern]:
        yield self.build_action_url("rollback", self.rollback_view, PROMOTE_PERMISSION)
        yield self.build_action_url("rescore", self.rescore_view, PROMOTE_PERMISSION)
        yield self.build_page_url("agreement", self.agreement_view)

    @admin.display(description="rubric")
    def get_rubric_name(self, rubric: ActiveModel) -> str:
        return str(rubric)

    @admin.display(description="active model")
    def get_model_name(self, rubric: ActiveModel) -> str | None:
        return _format_model_name(rubric) if rubric.has_model else None

    def render_detail(self, request: HttpRequest, rubric: ActiveModel) -> HttpResponse:
        pinned_assignments = promotions.get_pinned_assignments(rubric)
        annotated_assignments = _annotate_model_version(
            pinned_assignments.select_related("course"), "kept_bundle"
        ).annotate(
            unreleased_count=Count("submissions", filter=Q(submissions__release=None)),
        )
        return self.render_page(
            request,
            "active_model",
            f"The model for {rubric}",
            rubric=rubric,
            version=get_active_version(rubric),
            current_promotion=promotions.get_current_promotion(rubric),
            pinned_assignments=[
                (assignment, _format_model_name(assignment))
                for assignment in annotated_assignments.order_by("-unreleased_count", "-pk")[
                    :MAX_LISTED_ASSIGNMENTS
                ]
            ],
            pinned_count=pinned_assignments.count(),
            promotions=promotions.get_promotion_history(rubric)[:MAX_LISTED_PROMOTIONS],
            versions=ModelVersion.objects.filter(rubric__in=get_equivalent_rubrics(rubric)).defer(
                "manifest"
            ),
        )

    def agreement_view(self, request: HttpRequest, rubric: ActiveModel) -> HttpResponse:
        title = f"Agreement with teachers: {rubric}"
        histories = drift.compute_drift_histories(rubric)
        return self.render_page(
            request, "agreement", title, rubric=rubric, histories=histories, drift=drift
        )

    def rollback_view(self, request: HttpRequest, rubric: ActiveModel) -> HttpResponse:
        assert isinstance(request.user, User)
        with add_errors_to_messages(request):
            restored_version = promotions.roll_back_promotion(
                rubric, _parse_post_id(request, "promotion"), request.user
            ).version
            status_text = "There is no model now"
            if restored_version:
                status_text = f"{capfirst(restored_version.display_name)} is active again"
            messages.success(
                request, f"Rolled back. {status_text} for assignments with no essays yet."
            )
            if pinned_count := promotions.get_pinned_assignments(rubric).count():
                suffix = pluralize(pinned_count, " keeps its,s keep their")
                pinned_text = f"{pinned_count:,} assignment{suffix} model"
                messages.warning(request, f"{pinned_text} until you rescore them, below.")
        return redirect("admin:training_activemodel_change", rubric.pk)

    def rescore_view(self, request: HttpRequest, rubric: ActiveModel) -> HttpResponse:
        assignments = promotions.get_pinned_assignments(rubric)
        if "all" not in request.POST:
            assignments = assignments.filter(pk=_parse_post_id(request, "assignment"))
        essay_count = sum(map(promotions.rescore_with_active_model, assignments))
        messages.success(
            request, f"{essay_count:,} essay{pluralize(essay_count)} will be scored again."
        )
        return redirect("admin:training_activemodel_change", rubric.pk)


def _parse_post_id(request: HttpRequest, field_name: str) -> int:
    """Return `request.POST[field_name]` as an id, or 0 if it is missing or invalid."""
    return parse_id(request.POST.get(field_name, "")) or 0
