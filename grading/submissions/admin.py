from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from grading.core.admin import ReadOnlyAdmin
from grading.jobs.admin import JobAdmin
from grading.submissions.models import Result, ScoringJob, Submission
from grading.submissions.services import rescore_submission

admin.site.register(ScoringJob, JobAdmin)


@admin.register(Submission)
class SubmissionAdmin(ReadOnlyAdmin):
    list_display = ["id", "student", "assignment", "attempt", "word_count", "created_at"]
    list_select_related = ["student", "assignment"]
    list_filter = ["job__state"]
    search_fields = ["student__name", "student__username", "assignment__title"]
    exclude = ["original"]
    ordering = ["-pk"]
    actions = ["rescore_submissions"]
    view_on_site = False

    def has_rescore_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("submissions.add_scoringjob")

    @admin.action(description="Score again", permissions=["rescore"])
    def rescore_submissions(self, request: HttpRequest, submissions: QuerySet[Submission]) -> None:
        for submission in submissions.iterator():
            rescore_submission(submission)
        self.message_user(request, "They are queued. Reviews and releases are untouched.")


@admin.register(Result)
class ResultAdmin(ReadOnlyAdmin):
    list_display = ["id", "submission", "model", "model_version", "overall", "created_at"]
    list_select_related = ["submission"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Result]:
        """Exclude masked submissions: the admin may be a teacher who must not see their scores."""
        return super().get_queryset(request).filter(submission__blindfold=None)
