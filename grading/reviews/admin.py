from django.contrib import admin

from grading.core.admin import ReadOnlyAdmin
from grading.reviews.models import GradeStatusOverride, Release, Review, Withdrawal


@admin.register(Review)
class ReviewAdmin(ReadOnlyAdmin):
    list_display = ["id", "submission", "author", "kind", "overall", "created_at"]
    list_select_related = ["submission", "author"]


@admin.register(Release)
class ReleaseAdmin(ReadOnlyAdmin):
    list_display = ["id", "review", "author", "created_at"]
    list_select_related = ["review", "author"]


@admin.register(Withdrawal)
class WithdrawalAdmin(ReadOnlyAdmin):
    list_display = ["id", "release", "author", "created_at"]
    list_select_related = ["release", "author"]


@admin.register(GradeStatusOverride)
class GradeStatusOverrideAdmin(ReadOnlyAdmin):
    list_display = ["id", "assignment", "student", "state", "author", "created_at"]
    list_select_related = ["assignment", "student", "author"]
