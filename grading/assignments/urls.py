from django.urls import path

from grading.assignments import views
from grading.assignments.rubrics import views as rubrics

COURSE_PATH = "courses/<int:course_id>/"
ASSIGNMENT_PATH = f"{COURSE_PATH}assignments/<int:assignment_id>/"
RUBRIC_PATH = "rubrics/<int:rubric_id>/"

app_name = "assignments"
urlpatterns = [
    path(f"{COURSE_PATH}assignments/new/", views.create_assignment_view, name="create"),
    path(f"{ASSIGNMENT_PATH}edit/", views.edit_assignment_view, name="edit"),
    path(f"{ASSIGNMENT_PATH}duplicate/", views.duplicate_assignment_view, name="duplicate"),
    path(f"{ASSIGNMENT_PATH}archive/", views.archive_assignment_view, name="archive"),
    path(f"{ASSIGNMENT_PATH}extensions/", views.extensions_view, name="extensions"),
    path(
        f"{ASSIGNMENT_PATH}extensions/<int:extension_id>/revoke/",
        views.revoke_extension_view,
        name="revoke",
    ),
    path("rubrics/", rubrics.rubric_list_view, name="rubrics"),
    path("rubrics/new/", rubrics.create_rubric_view, name="new-rubric"),
    path(RUBRIC_PATH, rubrics.rubric_detail_view, name="rubric"),
    path(f"{RUBRIC_PATH}copy/", rubrics.create_rubric_view, name="copy-rubric"),
    path(f"{RUBRIC_PATH}edit/", rubrics.edit_rubric_view, name="edit-rubric"),
    path(f"{RUBRIC_PATH}retire/", rubrics.retire_rubric_view, name="retire-rubric"),
]
