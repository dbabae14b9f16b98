"""Parsing an essay into its body and parts.

The essays, headings and references are model-written.
"""

import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorer.parts import count_body_words, parse_essay
from scorer.results import Essay
from scorer.text import normalize_text

SAMPLES = Path(__file__).with_name("samples")
BODY = (SAMPLES / "works-cited.txt").read_text().partition("\n\nReferences")[0]
PROMPT = "Should your school start a garden? Give reasons for your view."

FRONT_MATTER = [
    "Rui Vale\nMs. Tarn\nEnglish 101\n14 October 2026\nA Garden for Every Season",
    "Vale 1\n\nRui Vale\n\nProfessor Korr\n\nENGL 1010-02\n\nOct. 14, 2026\n\nWhy We Should Dig",
    "rui vale\nmr tarn\nper. 4\n10/14/26\nessay 2 final draft",
    "Name: Will May\nClass: 9B\nDate: 3/4/2026\nTitle: Why I want a garden.",
    "Gardens in Schools\nRui Vale\nDepartment of Biology, Northgate College\nBIO 110: Plants\n"
    "Dr. Ilse Korr\nOctober 14, 2026\nGardens in Schools",
    "Rui Vale, Period 4, 10/14/26",
    "Rui Vale Jr.\nStudent ID 20261234",
    "Should Our School Start a Garden?",
    "Why our school needs a garden this spring",
    "# a garden for us",
    PROMPT,
    f"Prompt: {PROMPT}\nAnswer:",
    "Should your school start a garden?\nGive reasons for your view.",
    "Should your scool start a garden? give reasons for you view",
    f"Rui Vale\n3rd period\n{PROMPT}\nThe Empty Corner\nWord count: 236",
]
BACK_MATTER = [
    "Word count: 236",
    "(1,236 words)",
    "[Word count (excluding references) = 236]",
    "236 words.",
    'Works Cited\nKorr, Ilse. "Why Children Who Dig Are Happier." Outdoor Teaching, vol. 14, '
    "no. 2, 2020, pp. 101-19.\nShakespeare, William. Macbeth. Northgate Press, 2003.\n"
    '---. Hamlet. Northgate Press, 2004.\n"Plate Waste." Valley Schools, www.example.org/waste. '
    "Accessed 3 Oct. 2026.\nWord count: 236",
    "Bibliography:\n1. Tarn S, Vale R. How much do pupils throw away? Nutr Rev. 2022;31:55-70.\n"
    "2. Interview with the head cook\n3. https://example.org/compost",
    "**REFERENCES**\n[1] I. M. Korr, Compost for beginners. Northgate Press, 2018.",
    "Sources: www.example.org/gardens, example.com",
    "Korr, I. M. (2018). Compost for beginners (3rd ed.). Northgate Press.",
]


def get_parts(text, prompt=""):
    parts = parse_essay(Essay(text, prompt=prompt)).parts
    return [(part.kind, text[part.start : part.end]) for part in parts]


def wrap_text(text, width, separator="\n\n", line_break="\n"):
    paragraphs = filter(None, text.splitlines())
    return separator.join(line_break.join(textwrap.wrap(line, width)) for line in paragraphs)


@pytest.mark.parametrize(
    "text",
    [
        *(f"{front_matter}\n{BODY}" for front_matter in FRONT_MATTER),
        *(f"{BODY}\n{back_matter}\n" for back_matter in BACK_MATTER),
        f"{PROMPT} {BODY} (236 words)",
        (SAMPLES / "heading-block.txt").read_text(),
        (SAMPLES / "works-cited.txt").read_text(),
    ],
    ids=lambda text: text.replace(BODY, "…")[:30],
)
def test_parse_essay_with_surrounding_parts_returns_the_same_body(text):
    for variant_text in (text, text.replace("\n", "\r\n"), wrap_text(text, 72)):
        assert parse_essay(Essay(variant_text, prompt=PROMPT)).clean == normalize_text(BODY).clean
    assert count_body_words(text, PROMPT) == len(BODY.split())


def test_parse_essay_reports_each_part_at_its_original_offsets():
    heading, references = "Rui Vale 😀\r\nMs. Tarn", "Works Cited\r\nKorr, Ilse. Compost. 2018."
    sentence = "It helps, as “worms do the work” (Korr 12) at www.example.org/a."
    text = "\r\n".join([heading, "Dig Now", PROMPT, BODY, sentence, references, "240 words"])
    assert get_parts(text, PROMPT) == [
        ("heading", heading),
        ("title", "Dig Now"),
        ("prompt", PROMPT),
        ("quotation", "“worms do the work”"),
        ("citation", "(Korr 12)"),
        ("url", "www.example.org/a"),
        ("references", references),
        ("word_count", "240 words"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"i think gardens is good for school\n{BODY}",
        f"Dear Principal\n{BODY}\nSincerely,\nRui Vale",
        f"Mr. Vale opened the gate.\n{BODY}",
        f"On May 5 we planted beans\n{BODY}",
        f"Have you ever grown a bean?\n{BODY}",
        f"Your school should start a garden, and I will give reasons for my view.\n{BODY}",
        f"In the article\n{BODY}",
        f"The\n{BODY}",
        "my dog\nhe is big\nwe go park\ni like he\nhe like me\nwe is happy all day",
        f"{BODY}\nWe only wrote 200 words.",
        f"{BODY}\nReferences\n{BODY}",
        f"{BODY}\nWorks Cited\nIn 1962 the garden opened and it has never been enlarged.",
        f"{BODY}\nSources\nGardens give every pupil fresh air.",
        f"{BODY}\nReferences\nKorr, I. (2018). {BODY.splitlines()[2]}",
        f"{BODY}\nReferences\n{BODY.splitlines()[2].title()}",
        f"{BODY}\nFinally, Tarn, who joined in 2020, is sure that it will work.",
        f"Prompt: {BODY}",
    ],
    ids=lambda text: text.replace(BODY, "…")[:30],
)
def test_parse_essay_keeps_prose_in_the_body(text):
    assert count_body_words(text, PROMPT) == len(text.split())


def test_parse_essay_keeps_prose_between_reference_entries():
    entry, prose = "Korr, Ilse. Compost. Northgate Press, 2018.", BODY.splitlines()[2]
    text = parse_essay(Essay(f"{BODY}\nReferences\n{entry}\n{prose}\n{entry}"))
    assert text.clean == normalize_text(f"{BODY}\n{prose}").clean


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ('Macbeth asks, "Is this a dagger?" (2.1.33).', ['"Is this a dagger?"', "(2.1.33)"]),
        ("He calls life ‘a walking shadow’, and it’s bleak.", ["‘a walking shadow’"]),
        ('Churchill once said, "Never give in."', ['"Never give in."']),
        ('"Out, damned spot," she cries, and this shows guilt.', ['"Out, damned spot,"']),
        ("It works (Korr & Tarn, 2020, p. 4; Vale 2019).",
         ["(Korr & Tarn, 2020, p. 4; Vale 2019)"]),
        ("Korr et al. (2020) agree [3].", ["et al.", "(2020)", "[3]"]),
        ("She calls:\nCome, thick night,\nAnd pall thee. (1.5.48)\nIt is dark.",
         ["Come, thick night,\nAnd pall thee.", "(1.5.48)"]),
        ("See https://example.org/a-b?c=1, or write to cook@example.org.",
         ["https://example.org/a-b?c=1", "cook@example.org"]),
        ("The students' beds (all 12 of them) and the teachers' shed are new.", []),
        ('My mother said, "you dont never water them".', []),
        ('He is 6" taller, and one " is missing.', []),
    ],
)  # fmt: skip
def test_parse_essay_finds_cited_spans(sentence, expected):
    assert [span for _, span in get_parts(f"{BODY}\n{sentence}")] == expected


@pytest.mark.parametrize(
    "narrative",
    [
        'The door creaked and Rui stopped.\n"Who are there?" he whispered.\n"Its me," said Ilse.',
        'The bus is late.\n"You is late again," she says.\n"I knows."\nWe walk on in the rain.',
        'Rui walked home and opened the door. His sister looked up and said, "You was gone ages."',
    ],
)
def test_parse_essay_dialogue_is_not_a_cited_part(narrative):
    assert get_parts(narrative) == []
    assert parse_essay(Essay(narrative)).dialogue_spans


@pytest.mark.parametrize("width", [30, 40, 60, 72, 100])
@pytest.mark.parametrize("layout", [("\n\n", "\n"), ("\r\n\r\n", " \r\n"), ("\n\n\n\n", "\n\n")])
@pytest.mark.parametrize("name", ["essay1", "essay3"])
def test_normalize_hard_wrapped_text_equals_unwrapped_text(name, layout, width):
    unwrapped_text = (
        SAMPLES / f"{name}-typed.txt"
    ).read_text() + "\nOur part-time, well-fed staff agree."
    assert (
        normalize_text(wrap_text(unwrapped_text, width, *layout)).clean
        == normalize_text(unwrapped_text).clean
    )


@pytest.mark.parametrize("name", ["essay1", "essay3"])
def test_normalize_wrapped_sample_equals_unwrapped_sample(name):
    wrapped_text, unwrapped_text = (
        (SAMPLES / f"{name}-{form}.txt").read_text() for form in ("wrap40", "typed")
    )
    assert normalize_text(wrapped_text).clean == normalize_text(unwrapped_text).clean


FRAGMENTS = [*FRONT_MATTER, *BACK_MATTER, BODY[:200], '"', "(", "\n", "\u200b", " ", "İ", ":\n"]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=12).map("".join))
def test_parse_essay_returns_ordered_disjoint_parts(text):
    parts = parse_essay(Essay(text, prompt=PROMPT)).parts
    offsets = [0, *(offset for part in parts for offset in (part.start, part.end)), len(text)]
    assert offsets == sorted(offsets)
