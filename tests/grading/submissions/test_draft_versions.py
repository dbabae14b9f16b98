from grading.submissions.draft_versions import MAX_VERSIONS, get_versions
from grading.submissions.drafts import save_draft
from tests.support.fixtures import ESSAY


def test_save_draft_small_edits_create_no_version(assignment, student):
    for text in (ESSAY[:40], ESSAY[:80], ESSAY[:78], ESSAY):
        save_draft(assignment, student, text)
    assert not get_versions(assignment, student).exists()


def test_save_draft_incremental_deletion_creates_version(assignment, student):
    text = ESSAY * 2
    for length in range(len(text), -1, -10):
        save_draft(assignment, student, text[:length])
    assert get_versions(assignment, student).last().text == text


def test_version_pruning_retains_largest_removal(assignment, student):
    save_draft(assignment, student, ESSAY)
    for index in range(MAX_VERSIONS + 5):
        save_draft(assignment, student, str(index) * 30)
    texts = [version.text for version in get_versions(assignment, student)]
    assert len(texts) == MAX_VERSIONS and texts[-1] == ESSAY
