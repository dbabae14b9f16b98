"""Seeds a school-sized database for `benchmarks.pages`. Set up Django before importing it.

A dozen essays go through the real services with synthetic results of realistic size, and SQL copies
them. The text is the demo's, which is model-written.
"""

import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import resources

from django.core.management.color import no_style
from django.db import connection, models, transaction

from grading.accounts.models import Role, User
from grading.accounts.one_time_links import invite_teacher
from grading.assignments.models import Assignment, Extension, Rubric
from grading.courses.models import Course, Membership
from grading.imports.models import ImportBatch, ImportItem
from grading.lti.models import Context, GradeSyncState, Identity, Registration, ResourceLink
from grading.partners.models import Partner
from grading.partners.services import issue_secrets
from grading.reviews.models import Release, Review, SavedComment
from grading.reviews.releases import release_review
from grading.scoring.services import claim_batch, store_results
from grading.submissions.models import Result, ScoringJob, Submission
from grading.submissions.regrade_requests import create_regrade_request
from grading.submissions.services import submit_essay
from scorer import results
from scorer.comments import write_feedback
from scorer.marks.kinds import ERROR_CATEGORIES

LECTURE_SIZE = 1000
CLASS_SIZE = 30
ASSIGNMENTS_PER_COURSE = 10
COURSES_PER_TEACHER = 5
MARKS_PER_ESSAY = 20
FIRST_COPY_ID = 1000


@dataclass(frozen=True)
class SeedData:
    users_by_role: dict[str, User]
    arguments: dict[str, int | str]
    """A value for each parameter in the URLs."""
    partner_token: str


def seed_database(submission_count: int) -> SeedData:
    """Create the data. The timed teacher has five courses and a half-released large assignment."""
    sample = tomllib.loads((resources.files("grading.operations.demo") / "course.toml").read_text())
    settings = {"prompt": sample["prompt"], "rubric": Rubric.objects.get(name="ellipse")}
    course_count = max(
        1, -((LECTURE_SIZE - submission_count) // (CLASS_SIZE * ASSIGNMENTS_PER_COURSE))
    )
    teachers = _create_users("teacher", -(-course_count // COURSES_PER_TEACHER))
    lecture, *courses = Course.objects.bulk_create(
        Course(title=f"Course {index}") for index in range(course_count + 1)
    )
    lecture_students, class_students = (
        _create_users("listener", LECTURE_SIZE),
        _create_users("pupil", course_count * CLASS_SIZE),
    )
    sections = [lecture.sections.create(name=f"Section {index}") for index in range(10)]
    members = [Membership(course=lecture, user=teachers[0], role=Role.TEACHER)]
    members += [
        Membership(course=lecture, user=user, role=Role.STUDENT, section=sections[index % 10])
        for index, user in enumerate(lecture_students)
    ]
    for index, course in enumerate(courses):
        teacher = teachers[index // COURSES_PER_TEACHER]
        members.append(Membership(course=course, user=teacher, role=Role.TEACHER))
        members += [
            Membership(course=course, user=user, role=Role.STUDENT)
            for user in class_students[index * CLASS_SIZE : (index + 1) * CLASS_SIZE]
        ]
    Membership.objects.bulk_create(members)
    assignments = Assignment.objects.bulk_create(
        Assignment(course=course, title=f"Essay {index}", **settings)
        for index in range(ASSIGNMENTS_PER_COURSE)
        for course in courses
    )
    first_assignment, large_assignment = (
        lecture.assignments.create(title=title, **settings) for title in ("First", "Large")
    )
    original_submissions = list(
        _create_original_submissions(
            first_assignment, lecture_students, teachers[0], sample["essays"]
        )
    )

    plan = [
        (assignment.pk, student.pk, index < len(assignments) - course_count)
        for index, assignment in enumerate(assignments)
        for student in class_students[index % course_count * CLASS_SIZE :][:CLASS_SIZE]
    ]
    plan += [
        (large_assignment.pk, user.pk, index % 2 == 0)
        for index, user in enumerate(lecture_students)
    ]
    _copy_submissions(original_submissions, plan)
    seed_data = _seed_related_records(
        large_assignment, teachers[0], lecture_students, original_submissions[0].text
    )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    return seed_data


def _create_users(prefix: str, count: int) -> list[User]:
    return User.objects.bulk_create(
        User(
            username=f"{prefix}-{index}",
            name=f"Sample {prefix} {index}",
            can_teach=prefix == "teacher",
        )
        for index in range(count)
    )


def _create_original_submissions(
    assignment: Assignment, students: Sequence[User], teacher: User, texts: Sequence[str]
) -> Iterator[Submission]:
    """Yield submissions that each join three demo essays, for nearly 500 words."""
    for index in range(len(texts)):
        text = "\n\n".join([*texts, *texts][index : index + 3])
        submission = submit_essay(assignment, students[index], text)
        _store_synthetic_result(submission, is_flagged=index == 0)
        release_review(
            submission, teacher, scores={"grammar": 3}, comment="Give each reason an example."
        )
        yield submission


def _store_synthetic_result(submission: Submission, is_flagged: bool = False) -> None:
    store_results(
        claim_batch("ellipse"), [build_synthetic_result(submission, is_flagged)], "benchmark"
    )
    submission.refresh_from_db()


def build_synthetic_result(submission: Submission, is_flagged: bool = False) -> results.Result:
    rng, rubric = random.Random(submission.pk), submission.assignment.spec
    words = rng.sample(list(re.finditer(r"\w+", submission.text)), MARKS_PER_ESSAY)
    error_categories = rng.choices(list(ERROR_CATEGORIES.items()), k=MARKS_PER_ESSAY)
    marks = [
        results.Mark(
            start=word.start(), end=word.end(), kind=name, message=kind.message, suggestion=word[0]
        )
        for word, (name, kind) in zip(words, error_categories, strict=True)
    ]
    scores = {trait.name: rng.choice(trait.scale[2:-1]) for trait in rubric.traits}
    feedback = write_feedback(rubric, scores, submission.to_essay(), marks)
    advisory = results.Advisory(code="off_topic", message="It may not answer the prompt.")
    return results.Result(
        id=str(submission.pk),
        model="ellipse",
        overall=rubric.compute_overall(scores),
        traits={
            name: results.TraitResult(
                score=score,
                estimate=score - rng.random() / 4,
                low=score - rng.random(),
                high=score + rng.random(),
                comment=feedback.comments[name],
            )
            for name, score in scores.items()
        },
        marks=marks,
        advisories=[advisory] if is_flagged else [],
        next_steps=feedback.next_steps,
        vector=results.Vector(encoder="benchmark", data=rng.randbytes(1536)),
    )


@transaction.atomic
def _copy_submissions(
    original_submissions: Sequence[Submission], plan: Sequence[tuple[int, int, bool]]
) -> None:
    """Copy one submission per `(assignment_id, student_id, is_released)` in `plan`.

    A copy has the same id in all five tables, as each original has.
    """
    copy_id, released_id_sql = "plan.id", "CASE WHEN plan.released THEN plan.id END"
    teacher = (
        "(SELECT min(user_id) FROM courses_membership JOIN assignments_assignment AS task "
        "USING (course_id) WHERE task.id = plan.assignment AND role = 'teacher')"
    )
    overrides: dict[type[models.Model], dict[str, str]] = {
        Submission: {
            "assignment_id": "plan.assignment",
            "student_id": "plan.student",
            "review_id": released_id_sql,
            "release_id": released_id_sql,
            "resemblance_id": "NULL",
        },
        ScoringJob: {},
        Result: {},
        Review: {"author_id": teacher},
        Release: {"review_id": copy_id},
    }
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # No foreign key checks.
        cursor.execute(
            "CREATE TEMPORARY TABLE plan ON COMMIT DROP AS "
            "SELECT n + %s AS id, mod(n / 2, %s) + 1 AS original, assignment, student, released "
            "FROM unnest(%s::int[], %s::int[], %s::bool[]) "
            "WITH ORDINALITY AS each (assignment, student, released, n)",
            [FIRST_COPY_ID, len(original_submissions), *map(list, zip(*plan, strict=True))],
        )
        cursor.execute("ANALYZE plan")
        for model, model_overrides in overrides.items():
            values = (
                dict.fromkeys(("id", "submission_id", "job_id", "result_id"), copy_id)
                | model_overrides
            )
            table, columns = (
                model._meta.db_table,
                [field.column for field in model._meta.concrete_fields],
            )
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(map(connection.ops.quote_name, columns))}) "
                f"SELECT {', '.join(values.get(name, f'source.{name}') for name in columns)} "
                f"FROM plan JOIN {table} AS source ON source.id = plan.original "
                f"{'WHERE plan.released' if model in (Review, Release) else ''}"
            )
        for statement in connection.ops.sequence_reset_sql(no_style(), list(overrides)):
            cursor.execute(statement)


def _seed_related_records(
    large_assignment: Assignment, teacher: User, lecture_students: Sequence[User], text: str
) -> SeedData:
    """Add rows to every other list: revisions, imports, extensions, an LMS and a partner."""
    course, student = large_assignment.course, lecture_students[0]
    submission = submit_essay(
        large_assignment, student, f"{text}\n\nThat is why the bell should ring later."
    )
    _store_synthetic_result(submission)
    release_review(submission, teacher, scores={"syntax": 5})
    batch = ImportBatch.objects.create(
        assignment=large_assignment, author=teacher, name="essays.zip"
    )
    import_items = ImportItem.objects.bulk_create(
        ImportItem(
            batch=batch, state=ImportItem.State.READY, place=f"{user}.txt", text=text, student=user
        )
        for user in lecture_students
    )
    extensions = Extension.objects.bulk_create(
        Extension(assignment=large_assignment, student=user, extra_attempts=1)
        for user in lecture_students[:50]
    )
    saved_comments = SavedComment.objects.bulk_create(
        SavedComment(owner=teacher, text=f"Sample comment {index}.") for index in range(100)
    )
    registration = Registration.objects.create(
        name="Sample LMS", product="other", issuer="https://lms.example", client_id="1"
    )
    # The timed student signs in directly. One from the LMS would need a launch.
    Identity.objects.bulk_create(
        Identity(registration=registration, subject=user.username, user=user)
        for user in lecture_students[1:]
    )
    context = Context.objects.create(registration=registration, lms_id="1", course=course)
    link = ResourceLink.objects.create(context=context, lms_id="1", assignment=large_assignment)
    sync_states = GradeSyncState.objects.bulk_create(
        GradeSyncState(link=link, student=user) for user in lecture_students
    )
    partner = Partner.objects.create(name="Sample partner")
    partner.courses.add(course)
    return SeedData(
        {"teacher": teacher, "student": student, "admin": User.objects.create_superuser("admin")},
        {
            "course_id": course.pk,
            "assignment_id": large_assignment.pk,
            "submission_id": submission.pk,
            "student_id": student.pk,
            "membership_id": student.memberships.get().pk,
            "section_id": course.sections.all()[0].pk,
            "rubric_id": large_assignment.rubric_id,
            "second_look_id": create_regrade_request(submission, student, "Why this score?").pk,
            "invitation_id": invite_teacher(name="Sample colleague").pk,
            "import_id": batch.pk,
            "item_id": import_items[0].pk,
            "extension_id": extensions[0].pk,
            "comment_id": saved_comments[0].pk,
            "cell_id": sync_states[0].pk,
        },
        issue_secrets(partner)[0],
    )
