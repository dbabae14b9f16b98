from grading.core.admin import ReadOnlyAdmin


class JobAdmin(ReadOnlyAdmin):
    list_display = ["id", "state", "attempts", "priority", "created_at", "finished_at", "error"]
    list_filter = ["state"]
