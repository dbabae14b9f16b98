import pytest

from grading.courses.models import Membership

OUT_OF_RANGE_ID = 10**20


@pytest.mark.parametrize(
    "path",
    [
        "queue/?course={large_id}",
        "queue/?section={large_id}",
        "queue/?assignment=-{large_id}",
        "assignments/?course={large_id}",
        "courses/{course}/members/?section={large_id}",
    ],
)
def test_api_filter_out_of_range_id_matches_nothing(
    api_client, teacher, course, scored_submission, path
):
    response = api_client(teacher).get(
        "/api/v1/" + path.format(large_id=OUT_OF_RANGE_ID, course=course.pk)
    )
    assert (response.status_code, response.json()["results"]) == (200, [])


def test_url_out_of_range_id_returns_404_or_empty_result(
    api_client, web_client, teacher, assignment, scored_submission
):
    client = web_client(teacher)
    assert (
        client.get(f"/courses/{OUT_OF_RANGE_ID}/assignments/{assignment.pk}/queue/").status_code
        == 404
    )
    queue_response = client.get(f"/queue/?section={OUT_OF_RANGE_ID}")
    assert queue_response.status_code == 200 and "The student" not in queue_response.text
    dashboard_response = api_client(teacher).get(
        f"/api/v1/assignments/{assignment.pk}/dashboard/?section={OUT_OF_RANGE_ID}"
    )
    assert dashboard_response.json()["essays"] == 0


def test_in_lookup_out_of_range_id_matches_remaining_ids(student):
    membership = Membership.objects.get()
    assert list(Membership.objects.filter(pk__in=[str(OUT_OF_RANGE_ID), membership.pk])) == [
        membership
    ]
    assert list(Membership.objects.filter(user__in=[OUT_OF_RANGE_ID, student.pk])) == [membership]
    assert list(Membership.objects.exclude(user=OUT_OF_RANGE_ID)) == [membership]
