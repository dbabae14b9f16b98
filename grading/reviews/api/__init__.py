from django.urls import path

from grading.reviews.api import assignments, grade_changes, saved_comments, submissions

ASSIGNMENT_PATH = "assignments/<int:assignment_id>/"
SUBMISSION_PATH = "submissions/<int:submission_id>/"

urlpatterns = [
    path("queue/", assignments.QueueList.as_view(), name="queue"),
    path(f"{ASSIGNMENT_PATH}release/", assignments.BulkReleaseView.as_view(), name="bulk-release"),
    path(f"{ASSIGNMENT_PATH}students/", assignments.GradebookList.as_view(), name="standings"),
    path(
        f"{ASSIGNMENT_PATH}grade-changes/",
        grade_changes.GradeChangesView.as_view(),
        name="grade-changes",
    ),
    path(
        f"{ASSIGNMENT_PATH}rulings/", assignments.GradeStatusOverrideList.as_view(), name="rulings"
    ),
    path(f"{SUBMISSION_PATH}reviews/", submissions.ReviewList.as_view(), name="reviews"),
    path(f"{SUBMISSION_PATH}release/", submissions.ReleaseView.as_view(), name="release"),
    path(f"{SUBMISSION_PATH}withdraw/", submissions.WithdrawView.as_view(), name="withdraw"),
    path(f"{SUBMISSION_PATH}history/", submissions.HistoryView.as_view(), name="history"),
    path("comments/", saved_comments.CommentList.as_view(), name="comments"),
    path("comments/<int:comment_id>/", saved_comments.CommentDetail.as_view(), name="comment"),
]
