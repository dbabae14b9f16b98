"""Tests that fail until a new model or foreign key to `User` is classified for privacy."""

from django.apps import apps

from grading.accounts.models import User
from grading.privacy.ownership_graph import get_actor_keys, get_ownership_paths
from grading.privacy.scopes import build_student_scope

EXPLICITLY_ERASED_MODELS = {
    *(
        "sessions.Session",
        "lti.LaunchSession",
        "core.RateLimitCounter",
        "admin.LogEntry",
    ),  # unlinked_records.py
    *("imports.ImportBatch", "courses.StagedTable"),  # deletion.py
    "fits.FittedModel",  # fits/services.py
    *("training.TrainingDataDigest", "training.Run"),  # training/erasure.py
}
"""Models that hold student data without a foreign key. test_erasure.py covers each."""

NON_STUDENT_MODELS = {
    "accounts": "Invitation",
    "assignments": "Assignment Rubric",
    "auth": "Group Permission",
    "contenttypes": "ContentType",
    "core": "FormSubmission ProcessStatus SiteSettings",
    "courses": "Course Section",
    "fits": "FitConfiguration RefitJob",
    "lti": "AccessToken Context DeepLinkSelection LaunchLogEntry OidcLoginState Registration "
    "RegistrationToken ResourceLink RosterSyncJob ToolKey",
    "partners": "Partner",
    "privacy": "AuditLogEntry PendingFileDeletion RetentionPolicy",
    "reviews": "SavedComment BlindSample GradeCheck",
    "training": "ModelVersion Promotion Table",
}

STAFF_KEYS = {
    *("accounts.ResetLink.issuer", "admin.LogEntry.user", "assignments.Rubric.owner"),
    *("fits.FittedModel.teacher", "fits.FitConfiguration.teacher", "imports.ImportBatch.author"),
    *("reviews.SavedComment.owner", "reviews.Release.author", "reviews.Review.author"),
    *(
        "reviews.Review.marked_by",
        "reviews.GradeStatusOverride.author",
        "reviews.ResultViewRecord.teacher",
    ),
    *(
        "reviews.ReviewRead.teacher",
        "reviews.Withdrawal.author",
        "submissions.RegradeRequest.answered_by",
    ),
    *("submissions.Submission.submitted_by", "training.Promotion.author", "training.Run.author"),
}


def test_every_model_is_owned_or_explicitly_listed():
    non_student_models = {
        f"{app}.{name}" for app, names in NON_STUDENT_MODELS.items() for name in names.split()
    }
    unowned_models = [
        model_class
        for model_class in apps.get_models()
        if not model_class._meta.proxy and model_class not in get_ownership_paths(User)
    ]
    assert {
        model_class._meta.label for model_class in unowned_models
    } == non_student_models | EXPLICITLY_ERASED_MODELS, (
        "Give a table about a student a cascading key, named `student` or to a row of theirs. "
        "List any other here, and keep docs/privacy.md true."
    )


def test_actor_keys_match_staff_key_list():
    assert set(map(str, get_actor_keys())) == STAFF_KEYS, (
        "Name a key to a student `student`. Any other is taken for a teacher's, who is kept."
    )


def test_student_records_cover_every_owned_model(student_records):
    scope = build_student_scope([student_records.student])
    empty_models = [
        model_class._meta.label
        for model_class in get_ownership_paths(User)
        if not scope.get_queryset(model_class).exists()
    ]
    assert empty_models == [], (
        "Add these to student_records.py, so that their erasure and export are tested."
    )
