"""Creates, updates and deletes a teacher's saved comments."""

from grading.accounts.models import User
from grading.core.exceptions import ConflictError
from grading.core.strings import sanitize_text
from grading.reviews.models import SavedComment

MAX_SAVED_COMMENTS = 300


def create_saved_comment(teacher: User, text: str) -> SavedComment:
    """Save `text` for `teacher`, or return the identical saved comment if there is one."""
    text = sanitize_text(text)
    if existing_comment := teacher.bank.filter(text=text).first():
        return existing_comment
    if teacher.bank.count() >= MAX_SAVED_COMMENTS:
        message = f"Your bank holds {MAX_SAVED_COMMENTS} comments at most. Remove one first."
        raise ConflictError(message, code="bank_full")
    return SavedComment.objects.create(owner=teacher, text=text)


def update_saved_comment(comment: SavedComment, text: str) -> SavedComment:
    """Set the text of `comment`. Reviews store their own copies, and do not change."""
    comment.text = sanitize_text(text)
    comment.save(update_fields=["text"])
    return comment


def delete_saved_comment(comment: SavedComment) -> None:
    comment.delete()
