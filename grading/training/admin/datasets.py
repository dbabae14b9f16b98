from collections.abc import Iterable
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse

from grading.assignments.models import Rubric
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.courses.models import StagedTable
from grading.courses.tables.staging import (
    EXPIRED_MESSAGE,
    TableChoiceError,
    find_staged_table,
    save_options,
)
from grading.training import datasets
from grading.training.admin.base import PageAdmin, build_upload_view
from grading.training.erasure import delete_table
from grading.training.forms import RubricForm, TableColumnsForm, TableForm
from grading.training.model_registry import get_current_rubric
from grading.training.models import Table
from scorer.documents import MAX_TABLE_BYTES

PREVIEW_ROW_COUNT = 10
EXCERPT_LENGTH = 200


def _find_staged_table(pk: str) -> StagedTable | None:
    return find_staged_table(StagedTable.Purpose.TRAINING, None, pk)


def _build_columns_url(staged_table: StagedTable, rubric: Rubric, group_columns: str) -> str:
    query = urlencode({"upload": staged_table.pk, "rubric": rubric.pk, "groups": group_columns})
    return f"{reverse('admin:training_table_add')}?{query}"


@admin.register(Table)
class TableAdmin(PageAdmin):
    list_display = ["name", "rubric", "essays", "problem_count", "is_ready", "created_at"]
    list_select_related = ["rubric"]
    search_fields = ["name"]
    add_view = build_upload_view(MAX_TABLE_BYTES)

    def get_extra_urls(self) -> Iterable[URLPattern]:
        yield self.build_action_url("accept", self.accept_view, "training.add_table")

    def has_delete_permission(self, request: HttpRequest, obj: Table | None = None) -> bool:
        return admin.ModelAdmin.has_delete_permission(self, request, obj)

    def delete_model(self, request: HttpRequest, obj: Table) -> None:
        datasets.delete_sources([obj])
        delete_table(obj)

    def handle_add(self, request: HttpRequest) -> HttpResponse:
        if "upload" in request.GET:
            return self._choose_columns(request)
        form = TableForm(get_post_data(request), request.FILES or None, initial=request.GET.dict())
        if form.is_valid():
            values = form.cleaned_data
            staged_table = datasets.stage_table(values["file"], values["student_column"])
            with add_errors_to_form(form):
                return self._store_table(staged_table, values["rubric"], values["group_columns"])
        return self.render_page(
            request, "upload_table", "Upload a table of marked essays", form=form
        )

    def _choose_columns(self, request: HttpRequest) -> HttpResponse:
        staged_table, rubric_form = (
            _find_staged_table(request.GET["upload"]),
            RubricForm(request.GET),
        )
        table = Table.objects.filter(source=staged_table).first() if staged_table else None
        if not staged_table or not (table or rubric_form.is_valid()):
            messages.warning(request, EXPIRED_MESSAGE)
            return redirect("admin:training_table_add")
        rubric = table.rubric if table else rubric_form.cleaned_data["rubric"]
        options = TableColumnsForm(
            get_post_data(request), staged_table, rubric, request.GET.get("groups", "")
        )
        if options.needs_reread():
            with add_errors_to_form(options):
                options.apply_options()
                group_columns = options.cleaned_data["group_columns"].split(",")
                return self._store_table(staged_table, rubric, group_columns)
        return self.render_page(
            request, "table_columns", staged_table.name, options=options, rubric=rubric
        )

    def _store_table(
        self, staged_table: StagedTable, rubric: Rubric, group_columns: list[str]
    ) -> HttpResponse:
        try:
            return redirect(datasets.store_table(rubric, staged_table, group_columns))
        except TableChoiceError:
            if staged_table.pk:
                save_options(staged_table)
            else:
                staged_table.save()
            return redirect(_build_columns_url(staged_table, rubric, ",".join(group_columns)))

    def render_detail(self, request: HttpRequest, table: Table) -> HttpResponse:
        ordered_rows = table.rows.order_by("pk").defer("text", "prompt")
        rows = ordered_rows.annotate(excerpt=Left("text", EXCERPT_LENGTH))[:PREVIEW_ROW_COUNT]
        trait_names = [trait_summary["name"] for trait_summary in table.scores]
        preview = [(row, [row.scores.get(name) for name in trait_names]) for row in rows]
        options = columns_url = None
        if staged_table := _find_staged_table(str(table.source_id)):
            group_columns = ", ".join(table.group_columns)
            options = TableColumnsForm(None, staged_table, table.rubric, group_columns)
            columns_url = _build_columns_url(staged_table, table.rubric, group_columns)
        return self.render_page(
            request,
            "table",
            table.name,
            table=table,
            preview=preview,
            options=options,
            columns_url=columns_url,
            rubric=get_current_rubric(table.rubric),
        )

    def accept_view(self, request: HttpRequest, table: Table) -> HttpResponse:
        with add_errors_to_messages(request):
            datasets.skip_invalid_rows(table)
        return redirect(table)
