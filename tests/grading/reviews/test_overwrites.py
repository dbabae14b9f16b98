"""An API call without `revision` is rejected only if it would overwrite unread changes."""

import pytest

from grading.reviews.services import save_review
from grading.submissions.drafts import save_draft


@pytest.mark.parametrize("route", ["reviews", "release"])
def test_review_api_overwriting_unread_change_returns_409(
    scored_submission, teacher, colleague, api_client, route
):
    client, url = api_client(teacher), f"/api/v1/submissions/{scored_submission.pk}/"

    def post_changes(**changes):
        return client.post(f"{url}{route}/", changes, format="json").status_code

    client.get(url)
    save_review(scored_submission, colleague, scores={"grammar": 5})
    assert post_changes(scores={"grammar": 2}) == 409
    assert client.get(url).json()["review"]["traits"]["grammar"]["score"] == 5
    assert post_changes(scores={"grammar": 2}) < 300
    save_review(scored_submission, colleague, comment="Theirs.")
    assert post_changes(scores={"grammar": 1}) < 300
    assert client.get(url).json()["review"]["comment"] == "Theirs."


def test_draft_api_overwriting_unread_draft_returns_409(assignment, student, api_client):
    client, url = api_client(student), f"/api/v1/assignments/{assignment.pk}/draft/"

    def put_draft(text):
        return client.put(url, {"text": text}, format="json").status_code

    assert [put_draft("First"), put_draft("Second")] == [200, 200]
    save_draft(assignment, student, "Typed in the editor")
    assert put_draft("Third") == 409
    assert client.get(url).json()["text"] == "Typed in the editor"
    assert put_draft("Third") == 200
    versions = client.get(f"{url}versions/").json()["results"]
    assert (versions[0]["text"], versions[0]["word_count"]) == ("Typed in the editor", 4)
