"""A base `ModelAdmin` with Django's change list and custom detail pages and actions."""

from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.decorators import method_decorator
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_POST

from grading.core.admin import ReadOnlyAdmin

View = Callable[..., HttpResponseBase]
PROMOTE_PERMISSION = "training.promote_modelversion"


class PageAdmin(ReadOnlyAdmin):
    actions = None
    view_on_site = False

    def get_extra_urls(self) -> Iterable[URLPattern]:
        return []

    def render_detail(self, request: HttpRequest, instance: Any) -> HttpResponse:
        raise NotImplementedError

    def handle_add(self, request: HttpRequest) -> HttpResponse:
        raise NotImplementedError

    def get_urls(self) -> list[URLPattern]:
        return [*self.get_extra_urls(), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return admin.ModelAdmin.has_add_permission(self, request)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        return self.render_detail(request, self._get_instance_or_404(request, object_id))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return self.handle_add(request)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Return only `objs`. Django's default would list every cascaded row."""
        return [str(instance) for instance in objs], {}, set(), []

    def build_page_url(self, name: str, view: View, permission: str = "") -> URLPattern:
        """Return a URL pattern for `view(request, instance)`.

        It requires view access and `permission`.
        """
        return self._build_url(name, self._wrap_instance_view(view, permission))

    def build_action_url(self, name: str, view: View, permission: str) -> URLPattern:
        return self._build_url(name, require_POST(self._wrap_instance_view(view, permission)))

    def render_page(
        self, request: HttpRequest, name: str, title: str, **context: Any
    ) -> HttpResponse:
        request.current_app = self.admin_site.name
        context |= self.admin_site.each_context(request) | {"opts": self.opts, "title": title}
        return TemplateResponse(request, f"training/{name}.html", context)

    def _build_url(self, name: str, view: View) -> URLPattern:
        url_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(f"<int:object_id>/{name}/", self.admin_site.admin_view(view), name=url_name)

    def _wrap_instance_view(self, view: View, permission: str) -> View:
        def instance_view(request: HttpRequest, object_id: int) -> HttpResponseBase:
            if permission and not request.user.has_perm(permission):
                raise PermissionDenied
            return view(request, self._get_instance_or_404(request, str(object_id)))

        return instance_view

    def _get_instance_or_404(self, request: HttpRequest, object_id: str) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (instance := self.get_object(request, object_id)) is None:
            raise Http404
        return instance


def build_upload_view(max_bytes: int) -> Callable[..., Any]:
    """Return an `add_view` that reads a body of up to `max_bytes` only after the staff check."""

    @method_decorator(csrf_protect)
    def add_view(self: PageAdmin, request: HttpRequest) -> HttpResponse:
        return PageAdmin.add_view(self, request)

    vars(add_view).update(csrf_exempt=True, max_body_bytes=max_bytes + 2**20)
    return add_view
