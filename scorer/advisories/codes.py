"""Advisory codes, their labels, and the messages that students may see."""

LABELS = {
    "too_short": "Too short",
    "too_long": "Too long",
    "not_english": "Not English",
    "off_topic": "Off topic",
    "copies_prompt": "Copies the prompt or passage",
    "repeats_itself": "Repeats itself",
    "not_prose": "Not connected prose",
    "addresses_marker": "Asks for a score",
    "unusual": "Unlike the training essays",
    "weak_model": "No better than the average",
    "similar_to_classmate": "Like a classmate's essay",
}

_STUDENT_MESSAGES = {
    "too_short": "Your essay is very short. Write more, with a reason or an example for each idea.",
    "too_long": "Your essay is too long to be read. Submit a shorter one.",
    "not_english": "Some of your essay doesn't seem to be in English. Write all of it in English.",
    "off_topic": "Read the prompt again, and check that every part of your essay answers it.",
    "copies_prompt": "Much of your essay comes from the prompt or the passage. Use your own words.",
    "repeats_itself": "Part of your essay appears more than once. Take out the repeated part.",
    "not_prose": "Part of your essay can't be read as sentences. Write it all in full sentences.",
}


def student_advice(code: str) -> str | None:
    """Return the student-facing message for `code`, or None for a teacher-only advisory."""
    return _STUDENT_MESSAGES.get(code)
