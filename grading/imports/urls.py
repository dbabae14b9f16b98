from django.urls import path

from grading.assignments.urls import ASSIGNMENT_PATH, COURSE_PATH
from grading.imports import views

IMPORT_PATH = f"{COURSE_PATH}imports/<int:import_id>/"

app_name = "imports"
urlpatterns = [
    path(
        f"{ASSIGNMENT_PATH}import/",
        views.allow_large_uploads(views.start_import_view),
        name="start",
    ),
    path(
        f"{ASSIGNMENT_PATH}students/<int:student_id>/submit/",
        views.submit_for_student_view,
        name="for-student",
    ),
    path(IMPORT_PATH, views.import_preview_view, name="preview"),
    path(f"{IMPORT_PATH}items/<int:item_id>/", views.import_item_view, name="item"),
    path(f"{IMPORT_PATH}discard/", views.discard_import_view, name="discard"),
]
