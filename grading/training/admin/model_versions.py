from collections.abc import Iterable

from django.contrib import admin, messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.text import capfirst, slugify

from grading.accounts.models import User
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.training import model_registry, promotions
from grading.training.admin.base import PROMOTE_PERMISSION, PageAdmin, build_upload_view
from grading.training.bundle_uploads import upload_bundle
from grading.training.forms import BundleForm, RunForm
from grading.training.models import ModelVersion, Run
from scorer.bundle_archive import MAX_PACKED_BYTES
from scorer.errors import BundleError


@admin.register(ModelVersion)
class ModelVersionAdmin(PageAdmin):
    list_display = ["get_name", "rubric", "is_active", "get_recipe_name", "version"]
    list_select_related = ["rubric"]
    list_filter = ["origin"]
    search_fields = ["version", "rubric__name"]
    add_view = build_upload_view(MAX_PACKED_BYTES)

    def get_extra_urls(self) -> Iterable[URLPattern]:
        yield self.build_action_url("promote", self.promote_view, PROMOTE_PERMISSION)
        yield self.build_page_url("compare", self.compare_view, "training.add_run")
        yield self.build_page_url("download", self.download_view)

    @admin.display(description="model", ordering="created_at")
    def get_name(self, version: ModelVersion) -> str:
        return capfirst(version.display_name)

    @admin.display(description="recipe")
    def get_recipe_name(self, version: ModelVersion) -> str:
        return version.recipe_label

    @admin.display(description="active", boolean=True)
    def is_active(self, version: ModelVersion) -> bool:
        return version.is_active

    def has_delete_permission(self, request: HttpRequest, obj: ModelVersion | None = None) -> bool:
        is_protected = obj is not None and model_registry.is_protected(obj)
        return not is_protected and admin.ModelAdmin.has_delete_permission(self, request, obj)

    def delete_model(self, request: HttpRequest, obj: ModelVersion) -> None:
        model_registry.delete_version(obj)

    def handle_add(self, request: HttpRequest) -> HttpResponse:
        assert isinstance(request.user, User)
        form = BundleForm(get_post_data(request), request.FILES or None, initial=request.GET.dict())
        if form.is_valid():
            with add_errors_to_form(form):
                return redirect(upload_bundle(**form.cleaned_data, admin=request.user))
        return self.render_page(request, "upload_bundle", "Upload a bundle", form=form)

    def render_detail(self, request: HttpRequest, version: ModelVersion) -> HttpResponse:
        return self.render_page(
            request,
            "version",
            str(version),
            version=version,
            run=promotions.get_latest_comparison_run(version),
            runs=version.runs.defer("comparison", "log", "curves"),
            promotion_check=promotions.check_promotion(version),
            can_delete=self.has_delete_permission(request, version),
        )

    def promote_view(self, request: HttpRequest, version: ModelVersion) -> HttpResponse:
        assert isinstance(request.user, User)
        with add_errors_to_messages(request):
            promotions.promote_version(version, request.user, request.POST.get("reason", ""))
            messages.success(request, f"{capfirst(version.display_name)} is now the active model.")
            return redirect("admin:training_activemodel_change", version.rubric_id)
        return redirect(version)

    def compare_view(self, request: HttpRequest, version: ModelVersion) -> HttpResponse:
        form = RunForm(
            Run(rubric=model_registry.get_current_rubric(version.rubric), candidate=version),
            get_post_data(request),
        )
        if form.is_valid():
            with add_errors_to_form(form):
                return redirect(form.enqueue_run(request.user))
        return self.render_page(
            request, "start_run", f"Measure {version}", form=form, rubric=version.rubric
        )

    def download_view(self, request: HttpRequest, version: ModelVersion) -> HttpResponseBase:
        try:
            file = model_registry.open_zip(version)
        except BundleError as error:
            messages.error(request, str(error))
            return redirect(version)
        name = f"{slugify(version.rubric.name)}-{version.version}.zip"
        return FileResponse(file, as_attachment=True, filename=name)
