import pytest
from django.urls import reverse

from grading.accounts.models import User
from grading.dashboard import charts
from grading.dashboard.exports import build_export_table
from grading.dashboard.statistics import ScoreBin, ScoreDistribution
from grading.reviews.bulk_release import release_in_bulk
from grading.reviews.releases import release_review, set_status_override, withdraw_release
from grading.reviews.services import save_review
from grading.submissions.services import submit_essay
from scorer.results import Mark
from tests.grading.reviews.factories import (
    SCRIPT,
    create_assignment,
    create_custom_assignment,
    create_submission,
    get_assignment_url,
    get_submission_url,
    update_assignment,
)
from tests.support.fixtures import ESSAY


@pytest.fixture
def fetch_statistics(api_client, teacher, assignment):
    return lambda: api_client(teacher).get(f"/api/v1/assignments/{assignment.pk}/dashboard/").json()


def test_statistics_count_students_by_status(
    fetch_statistics, web_client, assignment, teacher, student, classmate
):
    release_review(create_submission(assignment, "graded"), teacher)
    create_submission(assignment, "waiting")
    set_status_override(assignment, classmate, teacher, "excused")
    counts = {"graded": 1, "submitted": 1, "excused": 1, "missing": 0, "none": 1}
    assert fetch_statistics()["standings"] == counts
    page = web_client(teacher).get(get_assignment_url(assignment, "dashboard:assignment")).text
    assert "Nothing yet from <bdi>The student</bdi>." in page


def test_statistics_prefer_released_scores_to_model_scores(
    fetch_statistics, web_client, assignment, teacher, student
):
    create_submission(assignment, student, 1)
    create_submission(assignment, student, 2)
    release_review(create_submission(assignment, "other", 2), teacher, scores={"grammar": 5})
    grammar = next(trait for trait in fetch_statistics()["traits"] if trait["name"] == "grammar")
    assert (grammar["mean"], grammar["proposed_mean"]) == (5, 2)
    assert [
        score_bin
        for score_bin in grammar["levels"]
        if score_bin["reviewed"] + score_bin["proposed"]
    ] == [
        {"score": 2, "reviewed": 0, "proposed": 1},
        {"score": 5, "reviewed": 1, "proposed": 0},
    ]
    page = web_client(teacher).get(get_assignment_url(assignment, "dashboard:assignment")).text
    assert "strongest in <strong>Grammar" in page
    assert 'aria-label="Grammar: 1 at 2 (0 released); 1 at 5 (1 released); none' in page


def test_statistics_match_export_and_queue(
    fetch_statistics, api_client, web_client, assignment, teacher, student
):
    update_assignment(assignment, counts="highest")
    for score in (4, 2):
        release_review(create_submission(assignment, student, score), teacher)
    edited_submission, withdrawn_submission, excused_submission = (
        create_submission(assignment, name) for name in ("one", "two", "three")
    )
    for submission in (edited_submission, withdrawn_submission, excused_submission):
        release_review(submission, teacher)
    save_review(
        edited_submission, teacher, scores=dict.fromkeys(["grammar", "syntax", "cohesion"], 5)
    )
    withdraw_release(withdrawn_submission, teacher)
    set_status_override(assignment, excused_submission.student, teacher, "excused")
    save_review(create_submission(assignment, "four"), teacher, comment="Begun.")
    create_submission(assignment, User.objects.get(username="four"))

    header, *rows = build_export_table(assignment)
    exported_scores = [row[header.index("Overall")] for row in rows if row[header.index("Points")]]
    overall_distribution = fetch_statistics()["overall"]
    histogram_scores = [
        score_bin["score"]
        for score_bin in overall_distribution["levels"]
        for _ in range(score_bin["reviewed"])
    ]
    assert (
        histogram_scores == sorted(exported_scores) == [3, 4]
        and overall_distribution["mean"] == 3.5
    )
    assert (
        fetch_statistics()["to_review"]
        == api_client(teacher).get("/api/v1/queue/").json()["count"]
        == 4
    )
    assert "4 to review" in web_client(teacher).get(assignment.course.get_absolute_url()).text


def test_agreement_excludes_bulk_and_unreleased_reviews(fetch_statistics, assignment, teacher):
    release_review(create_submission(assignment, "agreed"), teacher, scores={"cohesion": 3})
    release_review(create_submission(assignment, "raised"), teacher, scores={"cohesion": 3.5})
    release_review(create_submission(assignment, "lowered"), teacher, scores={"cohesion": 1})
    unopened_submission = create_submission(assignment, "unread")
    release_in_bulk(assignment, teacher, {unopened_submission.pk: unopened_submission.revision})
    save_review(create_submission(assignment, "begun"), teacher, comment="So far.")
    agreement = fetch_statistics()["agreement"]
    assert (agreement["essays"], agreement["unchanged"], agreement["released_in_bulk"]) == (3, 1, 1)
    counts = {"lower": 1, "same": 1, "higher": 1, "within_a_step": 2}
    assert agreement["traits"][0] == {"name": "cohesion", "label": "Cohesion", **counts}


def test_common_errors_exclude_dismissed_marks(fetch_statistics, web_client, assignment, teacher):
    text = f"A start. She {SCRIPT} go home 😀 now. An end."
    offset = text.index("go")
    spelling_marks = [
        Mark(start=index, end=index + 1, kind="spelling", message="Check.") for index in range(3)
    ]
    verb_mark = Mark(
        start=offset, end=offset + 2, kind="agreement", message="One.", suggestion="goes"
    )
    create_submission(assignment, "one", text=text, marks=[*spelling_marks, verb_mark])
    create_submission(assignment, "two")
    save_review(create_submission(assignment, "dismissed"), teacher, marks=[])
    agreement_error, spelling_error = fetch_statistics()["common_errors"]
    assert (agreement_error["kind"], agreement_error["students"], agreement_error["marks"]) == (
        "agreement",
        2,
        2,
    )
    assert (spelling_error["kind"], spelling_error["students"], spelling_error["marks"]) == (
        "spelling",
        1,
        3,
    )
    isolated_example, example = agreement_error["examples"]
    assert isolated_example["words"] == "learns"
    example_values = [example[key] for key in ("before", "words", "suggestion", "after")]
    assert example_values == [f"She {SCRIPT} ", "go", "goes", " home 😀 now."]
    page = web_client(teacher).get(get_assignment_url(assignment, "dashboard:assignment")).text
    assert "home 😀 now." in page and SCRIPT not in page


def test_score_trends_normalize_scores_across_rubrics(
    api_client, web_client, course, assignment, teacher, student
):
    release_review(create_submission(assignment, student, 2), teacher)
    create_submission(create_assignment(course), student, 1)
    custom_submission = submit_essay(create_custom_assignment(course, teacher), student, ESSAY)
    release_review(custom_submission, teacher, scores={"ideas": 6, "voice": 40})
    url = f"/api/v1/courses/{course.pk}/growth/"
    (trend,) = api_client(teacher).get(url).json()["results"]
    assert [(point["score"], point["share"]) for point in trend["points"]] == [(2, 0.25), (23, 1)]
    assert trend["change"] == 0.75
    (trend,) = api_client(teacher).get(url, {"trait": "ideas"}).json()["results"]
    assert ([point["score"] for point in trend["points"]], trend["change"]) == ([6], None)
    assert api_client(teacher).get(url, {"trait": "odd"}).json()["code"] == "unknown_trait"
    page = web_client(teacher).get(reverse("dashboard:growth", args=[course.pk])).text
    assert "Scores: 2, 23" in page and "+75%" in page


def test_histogram_long_scale_groups_columns_and_preserves_total():
    columns = charts.build_histogram(
        ScoreDistribution("x", "X", 50, 50, [ScoreBin(index, 1, 2) for index in range(101)])
    )
    assert len(columns) <= charts.MAX_COLUMNS and columns[0].label == "0 to 12"
    assert sum(column.count for column in columns) == 303


def test_feedback_sheets_show_released_review(web_client, assignment, teacher):
    released_submission, draft = (
        create_submission(assignment, "done"),
        create_submission(assignment, "draft"),
    )
    release_review(released_submission, teacher, comment="Released words.", marks=[])
    save_review(released_submission, teacher, comment="Second thoughts.")
    client = web_client(teacher)
    for url in (
        get_assignment_url(assignment, "dashboard:sheets"),
        get_submission_url(released_submission, "dashboard:sheet"),
    ):
        page = client.get(url).text
        assert "Released words." in page and "75 / 100" in page
        assert not [
            text for text in ("Second thoughts.", "Plural subject.", "The draft") if text in page
        ]
    assert "Draft: not released" in client.get(get_submission_url(draft, "dashboard:sheet")).text
