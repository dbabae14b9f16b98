"""Root URLconf. Each app defines its pages in `urls.py` and its API routes in `api.py`."""

from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

admin.site.site_header = admin.site.site_title = "Traitmark admin"

api_docs_view = SpectacularSwaggerSplitView.as_view(
    url_name="api:schema", template_name="api_docs.html"
)
api_urlpatterns: list[URLPattern | URLResolver] = [
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", api_docs_view, name="docs"),
    path("", include("grading.accounts.api")),
    path("", include("grading.courses.api")),
    path("", include("grading.assignments.api")),
    path("", include("grading.submissions.api.submissions")),
    path("", include("grading.imports.api")),
    path("", include("grading.reviews.api")),
    path("", include("grading.fits.api")),
    path("", include("grading.dashboard.api")),
    path("", include("grading.partners.api")),
    path("", include("grading.privacy.api")),
]

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/v1/", include((api_urlpatterns, "api"))),
    path("", include("grading.accounts.urls")),
    path("", include("grading.courses.urls")),
    path("", include("grading.assignments.urls")),
    path("", include("grading.submissions.urls")),
    path("", include("grading.imports.urls")),
    path("", include("grading.reviews.urls")),
    path("", include("grading.fits.urls")),
    path("", include("grading.dashboard.urls")),
    path("", include("grading.lti.urls")),
    path("", include("grading.privacy.urls")),
    path("", include("grading.operations.urls")),
]

handler400 = "grading.core.views.handle_bad_request"
handler404 = "grading.core.views.handle_not_found"
handler500 = "grading.core.views.handle_server_error"
