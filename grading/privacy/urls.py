from django.urls import path

from grading.assignments.urls import ASSIGNMENT_PATH, COURSE_PATH
from grading.privacy.views import account, teacher
from grading.submissions.urls import SUBMISSION_PATH

app_name = "privacy"
urlpatterns = [
    path("account/data/", account.account_data_view, name="own-data"),
    path(f"{COURSE_PATH}delete/", teacher.delete_course_view, name="delete-course"),
    path(f"{ASSIGNMENT_PATH}delete/", teacher.delete_assignment_view, name="delete-assignment"),
    path(f"{SUBMISSION_PATH}refile/", teacher.move_submission_view, name="refile"),
]
