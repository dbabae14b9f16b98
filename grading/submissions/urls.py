from django.urls import path

from grading.assignments.urls import ASSIGNMENT_PATH, COURSE_PATH
from grading.submissions.views import editor, results

SUBMISSION_PATH = f"{COURSE_PATH}submissions/<int:submission_id>/"

app_name = "submissions"
urlpatterns = [
    path(ASSIGNMENT_PATH, editor.editor_view, name="write"),
    path(f"{ASSIGNMENT_PATH}draft/", editor.autosave_draft_view, name="draft"),
    path(f"{ASSIGNMENT_PATH}draft/versions/", editor.draft_versions_view, name="draft-versions"),
    path(f"{ASSIGNMENT_PATH}upload/", editor.upload_view, name="upload"),
    path(SUBMISSION_PATH, results.submission_detail_view, name="detail"),
    path(f"{SUBMISSION_PATH}original/", results.download_original_view, name="original"),
    path(f"{SUBMISSION_PATH}changes/", results.diff_view, name="changes"),
    path(f"{COURSE_PATH}progress/", results.progress_view, name="progress"),
]
