from grading.reviews import saved_comments
from tests.grading.reviews.factories import SCRIPT, get_submission_url

JSON_HEADERS = {"Accept": "application/json"}


def test_saved_comments_are_private_to_owner(
    api_client, web_client, teacher, colleague, scored_submission
):
    for _ in range(2):
        saved_comment = (
            api_client(teacher).post("/api/v1/comments/", {"text": f"Say why. {SCRIPT}"}).json()
        )
    assert api_client(teacher).get("/api/v1/comments/").json()["results"] == [saved_comment]
    for url in (get_submission_url(scored_submission), "/comments/"):
        page = web_client(teacher).get(url).text
        assert "Say why." in page and SCRIPT not in page
        assert "Say why." not in web_client(colleague).get(url).text
    url = f"/api/v1/comments/{saved_comment['id']}/"
    assert api_client(colleague).delete(url).status_code == 404
    assert api_client(teacher).patch(url, {"text": "Say how."}).json()["text"] == "Say how."
    assert api_client(teacher).delete(url).status_code == 204
    assert not teacher.bank.exists()


def test_saved_comment_pages_create_update_delete_and_enforce_limit(
    web_client, teacher, monkeypatch
):
    monkeypatch.setattr(saved_comments, "MAX_SAVED_COMMENTS", 1)
    client = web_client(teacher)
    assert client.post("/comments/", {"text": "One."}, headers=JSON_HEADERS).json() == {
        "problem": ""
    }
    assert (
        "at most"
        in client.post("/comments/", {"text": "Two."}, headers=JSON_HEADERS).json()["problem"]
    )
    assert "Two." in client.post("/comments/", {"text": "Two."}).text
    url = f"/comments/{teacher.bank.get().pk}/"
    client.post(url, {"text": "Won."})
    assert teacher.bank.get().text == "Won."
    client.post(url, {"remove": ""})
    assert not teacher.bank.exists()
