from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRefresh

from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.courses.models import Course
from grading.reviews.labels import KINDS
from grading.training import runs
from grading.training.admin.base import PageAdmin
from grading.training.charts import build_loss_charts
from grading.training.forms import RubricForm, RunForm
from grading.training.models import Run
from grading.training.promotions import check_promotion
from scorer.evaluation import html_report, load_report_styles

CHANGE_PERMISSION = "training.change_run"


@admin.register(Run)
class RunAdmin(PageAdmin):
    list_display = ["__str__", "rubric", "get_recipe_name", "status", "created_at", "author"]
    list_select_related = ["rubric", "author"]
    list_filter = ["recipe"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return super().get_queryset(request).defer("comparison", "log", "curves")

    def get_extra_urls(self) -> Iterable[URLPattern]:
        yield self.build_action_url("cancel", self.cancel_view, CHANGE_PERMISSION)
        yield self.build_action_url("retry", self.retry_view, CHANGE_PERMISSION)
        yield self.build_page_url("report", self.report_view)
        yield self.build_page_url("stylesheet", self.stylesheet_view)

    @admin.display(description="recipe")
    def get_recipe_name(self, run: Run) -> str:
        return run.get_recipe_display() or "Comparison only"

    def handle_add(self, request: HttpRequest) -> HttpResponse:
        rubric_form = RubricForm(request.GET if "rubric" in request.GET else None)
        if not rubric_form.is_valid():
            return self.render_page(
                request, "choose_rubric", "Start a training run", form=rubric_form
            )
        rubric = rubric_form.cleaned_data["rubric"]
        form = RunForm(Run(rubric=rubric), get_post_data(request), initial=request.GET)
        if form.is_valid():
            with add_errors_to_form(form):
                return redirect(form.enqueue_run(request.user))
        return self.render_page(
            request, "start_run", f"Train a model for {rubric}", form=form, rubric=rubric
        )

    def render_detail(self, request: HttpRequest, run: Run) -> HttpResponse:
        if run.has_ended and "HX-Request" in request.headers:
            return HttpResponseClientRefresh()
        context: dict[str, Any] = {
            "recipe_name": self.get_recipe_name(run),
            "kinds": [label for kind, label in KINDS.items() if kind in run.kinds],
            "courses": Course.objects.filter(pk__in=run.courses),
            "charts": build_loss_charts(run.curves),
            "earlier_run_count": Run.objects.filter(finished_at=None, pk__lt=run.pk).count(),
        }
        if run.candidate and run.has_finished:
            context["promotion_check"] = check_promotion(run.candidate)
        return self.render_page(request, "run", str(run), run=run, **context)

    def cancel_view(self, request: HttpRequest, run: Run) -> HttpResponse:
        with add_errors_to_messages(request):
            runs.cancel_run(run)
        return redirect(run)

    def retry_view(self, request: HttpRequest, run: Run) -> HttpResponse:
        with add_errors_to_messages(request):
            runs.retry_run(run)
        return redirect(run)

    def report_view(self, request: HttpRequest, run: Run) -> HttpResponse:
        """Return the candidate's report, or the baseline's with `?active`.

        With `?download`, the report is sent as an attachment.
        """
        comparison, is_active = run.parsed_comparison, "active" in request.GET
        if not comparison or not (
            evaluation := comparison.active if is_active else comparison.candidate
        ):
            raise Http404
        version, is_download = (
            run.baseline if is_active else run.candidate,
            "download" in request.GET,
        )
        name = f"version {version.version}" if version else "a deleted version"
        notes = [f"These essays were held out from {str(run).lower()}: {comparison.label_sources}."]
        stylesheet_url = (
            "" if is_download else reverse("admin:training_run_stylesheet", args=[run.pk])
        )
        response = HttpResponse(
            html_report(
                evaluation,
                data=name,
                notes=[*notes, *comparison.bias_warnings],
                stylesheet=stylesheet_url,
            )
        )
        if disposition := content_disposition_header(is_download, f"Report on {name}.html"):
            response["Content-Disposition"] = disposition
        return response

    def stylesheet_view(self, request: HttpRequest, run: Run) -> HttpResponse:
        return HttpResponse(load_report_styles(), content_type="text/css")
