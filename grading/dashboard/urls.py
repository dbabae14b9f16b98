from django.urls import path

from grading.assignments.urls import ASSIGNMENT_PATH, COURSE_PATH
from grading.dashboard import overview_views, views
from grading.submissions.urls import SUBMISSION_PATH

app_name = "dashboard"
urlpatterns = [
    path("", overview_views.home_view, name="home"),
    path(COURSE_PATH, overview_views.assignment_list_view, name="course"),
    path(f"{COURSE_PATH}growth/", views.score_trends_view, name="growth"),
    path(f"{ASSIGNMENT_PATH}dashboard/", views.dashboard_view, name="assignment"),
    path(f"{ASSIGNMENT_PATH}export.csv", views.export_view, {"kind": "csv"}, name="csv"),
    path(f"{ASSIGNMENT_PATH}export.xlsx", views.export_view, {"kind": "xlsx"}, name="xlsx"),
    path(f"{ASSIGNMENT_PATH}sheets/", views.feedback_sheets_view, name="sheets"),
    path(f"{SUBMISSION_PATH}sheet/", views.feedback_sheet_view, name="sheet"),
]
