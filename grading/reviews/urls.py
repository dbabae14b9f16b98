from django.urls import path

from grading.assignments.urls import ASSIGNMENT_PATH
from grading.reviews.views import assignments, grade_changes, saved_comments, submissions
from grading.submissions.urls import SUBMISSION_PATH

app_name = "reviews"
urlpatterns = [
    path("queue/", assignments.global_queue_view, name="all"),
    path(f"{ASSIGNMENT_PATH}queue/", assignments.assignment_queue_view, name="queue"),
    path(f"{ASSIGNMENT_PATH}students/", assignments.gradebook_view, name="students"),
    path(f"{ASSIGNMENT_PATH}release/", assignments.bulk_release_view, name="bulk"),
    path(
        f"{ASSIGNMENT_PATH}grade-changes/", grade_changes.grade_changes_view, name="grade-changes"
    ),
    path(f"{SUBMISSION_PATH}review/", submissions.review_view, name="review"),
    path(f"{SUBMISSION_PATH}review/save/", submissions.autosave_review_view, name="save"),
    path(f"{SUBMISSION_PATH}review/reply/", submissions.reply_view, name="reply"),
    path(f"{SUBMISSION_PATH}withdraw/", submissions.withdraw_view, name="withdraw"),
    path(f"{SUBMISSION_PATH}rescore/", submissions.rescore_view, name="rescore"),
    path(f"{SUBMISSION_PATH}history/", submissions.history_view, name="history"),
    path("comments/", saved_comments.saved_comments_view, name="bank"),
    path("comments/<int:comment_id>/", saved_comments.edit_saved_comment_view, name="comment"),
]
