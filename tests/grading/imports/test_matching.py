"""The names and downloads here are model-written."""

import io
import random
import zipfile
from dataclasses import asdict

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from grading.accounts.models import User
from grading.courses.services import enroll_user
from grading.imports.document_items import RECEIPT_NOTE, DocumentReader
from grading.imports.matcher import AuthorIdentifiers, StudentIndex, match_items
from grading.imports.models import ImportItem
from scorer.documents import ArchiveMember
from tests.support.fixtures import ESSAY

STUDENTS = {
    "tokonma": "Tavi Okonma",
    "starn": "Sam Tarn",
    "rvale": "Rui Vale Jr.",
    "ikorr": "Ilse Marie Korr",
    "mlopez": "Maria Lopez",
}
ATTEMPT = "attempt_2026-10-05-21-14-03"
NO_SUBMISSION = "There is no student submission text data for this assignment."


def build_student_index(students):
    users = enumerate(students.items(), start=1)
    return StudentIndex(User(pk=pk, username=username, name=name) for pk, (username, name) in users)


def build_receipt(author, submission=NO_SUBMISSION):
    return (
        f"Name: {author}\nAssignment: Essay 1\nCurrent Grade: Needs Grading\n\n"
        f"Submission Field:\n{submission}\n\nComments:\nSorry it is late.\n\n"
        "Files:\n\tOriginal filename: library.txt\n"
    )


def match_files(files, students=STUDENTS):
    """Return the matched items of a download by path, and the username or None for each."""
    reader = DocumentReader([ArchiveMember(path, text.encode()) for path, text in files.items()])
    import_items, student_index = (
        [reader.read_item(member) for member in reader.members],
        build_student_index(students),
    )
    match_items(import_items, student_index)
    usernames = {pk: student.username for pk, student in student_index.students.items()}
    return {
        import_item.place: usernames.get(import_item.student_id) for import_item in import_items
    }, import_items


def match_paths(*paths, students=STUDENTS):
    return list(match_files(dict.fromkeys(paths, ESSAY), students)[0].values())


def match_identifiers(identifiers, students=STUDENTS):
    import_item, student_index = ImportItem(clues=identifiers), build_student_index(students)
    match_items([import_item], student_index)
    return import_item.student_id and student_index.students[import_item.student_id].username


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f"Essay 1_tokonma_{ATTEMPT}_Reply to Sam Tarn.txt", "tokonma"),
        (f"Final_essay_2_TOKONMA_{ATTEMPT}_Sam Tarn.txt", "tokonma"),
        ("okonmatavi_1_2_Sam Tarn.txt", "tokonma"),
        ("Tavi Okonma_7_assignsubmission_file/starn/Sam Tarn.txt", "tokonma"),
        ("12-34 - Tavi Okonma - Oct 5, 2026 914 PM - Sam Tarn.txt", "tokonma"),
        ("[1]Week, [1]Essays, [1]Unit/[1] - tokonma - Sam Tarn.txt", "tokonma"),
        ("Tavi Okonma - The library.txt", "tokonma"),
        ("Essay 1 - Tavi Okonma.txt", "tokonma"),
        ("tokonma_essay2 (1).txt", "tokonma"),
        ("mlopez/essay_2027_01_05.txt", "mlopez"),
        ("mlopez/essay_1_2_final.txt", "mlopez"),
        ("valeruijr_44_9004_library.txt", "rvale"),
        ("valejrrui_44_9004_library.txt", "rvale"),
        ("valerui_44_9004_library.txt", "rvale"),
        ("tarnsamjr_44_9004_library.txt", "starn"),
        ("Vale, Rui, Jr..txt", "rvale"),
        ("korrilse_45_9005_library.txt", "ikorr"),
        ("Ilse M. Korr_7_assignsubmission_file/a.txt", "ikorr"),
        ("Ilse Korr - Essay 1.txt", "ikorr"),
        ("Sam Lee Tarn Jr._7_assignsubmission_file/a.txt", "starn"),
        ("Sam Lee Tarn - The library.txt", "starn"),
    ],
)
def test_match_path_with_author_assigns_the_author(path, expected):
    assert match_paths(path) == [expected]


@pytest.mark.parametrize(
    "path",
    [
        "anon_a1B2c_9001_Sam Tarn.txt",
        "LATE_anon_12345_9001_starn.txt",
        "Participant_7_assignsubmission_file/Sam Tarn.txt",
        "12-34 - Anonymous User 3 - Oct 5, 2026 914 PM - Sam Tarn.txt",
        "[1]Unit/[1] - 00f636b9ac6d480c9fb95c23bf1d2129 - Sam Tarn.txt",
        f"Essay 1_newcomer_{ATTEMPT}_Sam Tarn.txt",
        f"Essay 1_x_starn_{ATTEMPT}_a.txt",
        f"Sam Tarn_newcomer_{ATTEMPT}_a.txt",
        "Reply to Sam Tarn.txt",
        "Sam Tarn is wrong.txt",
        "Sam Tarn's essay.txt",
        "Sam and Tarn.txt",
        "Reply to starn.txt",
        "Peer review - Sam Tarn.txt",
        "New Comer - Sam Tarn.txt",
        "Sam Tarn - a reply by Tavi Okonma.txt",
        "tokonma/Sam Tarn.txt",
        "tokonma/tarnsam_1_2_reply.txt",
        "Rui Vale Sr._7_assignsubmission_file/a.txt",
        "Ilse Anne Korr_7_assignsubmission_file/a.txt",
        "Ilse Marie_7_assignsubmission_file/a.txt",
        "tarnsamantha_1_2_a.txt",
        "Sam Lee - Ann Tarn_7_assignsubmission_file/a.txt",
    ],
)
def test_match_path_without_certain_author_assigns_nobody(path):
    assert match_paths(path) == [None]


def test_match_uncertain_paths_explain_the_cause():
    paths = ["Reply to Sam Tarn.txt", "anon_a1B2c_9001_Sam Tarn.txt"]
    mention_item, anonymous_item = match_files(dict.fromkeys(paths, ESSAY))[1]
    assert "may belong to Sam Tarn" in mention_item.note
    assert "anonymous" in anonymous_item.note and "Sam Tarn" not in anonymous_item.note


@pytest.mark.parametrize("template", ["{} - Reply to Maria Lopez.txt", "The library - {}.txt"])
def test_match_shared_title_assigns_only_the_copies(template):
    paths = [template.format(name) for name in ("Tavi Okonma", "Rui Vale", "Ilse Korr")]
    assert match_paths(*paths, "Sam Tarn - a profile.txt") == ["tokonma", "rvale", "ikorr", None]


def test_match_directory_per_student_ignores_titles():
    assert match_paths("a/tokonma/essay.txt", "a/newcomer/Sam Tarn.txt") == ["tokonma", None]


@pytest.mark.parametrize("longer_name", ["Rui Vale Jr.", "Rui Tomas Vale", "Rui Vale Costa"])
def test_match_longer_name_is_excluded_only_if_matched_to_another_file(longer_name):
    students = {"short": "Rui Vale", "long": longer_name}
    assert match_paths("valerui_1_2_a.txt", students=students) == [None]
    paths = ["Rui Vale.txt", f"{longer_name}.txt"]
    assert match_paths(*paths, students=students) == ["short", "long"]


def test_match_username_equal_to_a_classmates_given_name_assigns_nobody():
    assert match_paths("sam essay.txt", students={"sam": "Sam Lee", "starn": "Sam Tarn"}) == [None]


def test_match_short_number_in_a_title_is_not_a_username():
    students = {"2": "Sam Tarn", "900123": "Tavi Okonma"}
    assert match_paths("essay_2.txt", "essay_900123.txt", students=students) == [None, "900123"]


@pytest.mark.parametrize(
    ("identifiers", "expected"),
    [
        ({"path": f"Essay 1_tokonma_{ATTEMPT}_Reply to Sam Tarn.txt"}, "tokonma"),
        ({"path": "anon_a1B2c_9001_Sam Tarn.txt"}, None),
        ({"name": "tarnsam", "from_lms": True}, "starn"),
        (asdict(AuthorIdentifiers("Korr, Ilse", "", "")), "ikorr"),
        (asdict(AuthorIdentifiers("Samuel Tarn", "starn", "")), "starn"),
        (asdict(AuthorIdentifiers("Other Person", "starn", "")), None),
        ({}, None),
    ],
)
def test_match_stored_identifiers_assign_expected_student(identifiers, expected):
    assert match_identifiers(identifiers) == expected


@pytest.mark.parametrize(
    ("username", "name", "expected"),
    [
        ("tokonma", "Tavi Okonma", "tokonma"),
        ("x_starn", "Tavi Okonma", "tokonma"),
        ("starn", "Tavi Okonma", None),
        ("starn", "New Comer", None),
    ],
)
def test_reader_receipt_identifies_the_attachment_and_is_omitted(username, name, expected):
    prefix = f"My_town_{username}_{ATTEMPT}"
    files = {f"{prefix}.txt": build_receipt(f"{name} ({username})"), f"{prefix}_a.txt": ESSAY}
    assert match_files(files)[0] == {f"{prefix}_a.txt": expected}


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
@pytest.mark.parametrize(
    ("submission", "expected"),
    [
        ("<p>Books &amp; maps.</p><p>Café.</p>", "Books & maps.\n\nCafé."),
        ("One < two.\nComments:\nMine.", "One < two.\nComments:\nMine."),
    ],
)
def test_reader_receipt_with_typed_submission_yields_only_that_text(submission, expected, newline):
    receipt = build_receipt("Tavi Okonma (tokonma)", submission).replace("\n", newline)
    usernames, (import_item,) = match_files({f"Essay 1_tokonma_{ATTEMPT}.txt": receipt})
    assert (import_item.text, list(usernames.values())) == (expected, ["tokonma"])
    assert b"Tavi" not in import_item.data


def test_reader_receipt_without_any_submission_is_unreadable():
    files = {f"Essay 1_tokonma_{ATTEMPT}.txt": build_receipt("Tavi Okonma (tokonma)")}
    (import_item,) = match_files(files)[1]
    assert (import_item.state, import_item.note) == (ImportItem.State.UNREADABLE, RECEIPT_NOTE)
    assert build_student_index(STUDENTS).find_candidates(
        AuthorIdentifiers(**import_item.clues)
    ) == {1}


def test_reader_index_file_is_omitted_only_from_its_lms_download():
    brightspace = "12-34 - Sam Tarn - Oct 5, 2026 914 PM/index.html"
    assert match_paths("index.html", brightspace) == ["starn"]
    assert match_paths("submissions.csv", "[1]Unit/[1] - starn - prompt_0.txt") == ["starn"]
    assert match_paths("index.html", "starn.txt") == [None, "starn"]


def test_import_api_blackboard_zip_assigns_the_author(api_client, assignment, course, teacher):
    users = [User.objects.create_user(username, name=name) for username, name in STUDENTS.items()]
    for user in users:
        enroll_user(course, user, "student")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(f"Essay 1_tokonma_{ATTEMPT}_Reply to Sam Tarn.txt", ESSAY)
        archive.writestr(f"Essay 1_tokonma_{ATTEMPT}.txt", build_receipt("Tavi Okonma (tokonma)"))
    client, upload = api_client(teacher), SimpleUploadedFile("gradebook.zip", buffer.getvalue())
    batch = client.post(f"/api/v1/assignments/{assignment.pk}/imports/", {"file": upload}).json()
    (import_item,) = client.get(f"/api/v1/imports/{batch['id']}/items/").json()["results"]
    assert (import_item["state"], import_item["student"]) == ("ready", users[0].pk)


LMS_TEMPLATES = [
    "{sortable}_{id}_9{id}_{title}.txt",
    "{sortable}_LATE_{id}_9{id}_work.zip/{title}.txt",
    "{name}_{id}_assignsubmission_file/{title}.txt",
    "{name}_{id}_assignsubmission_file_{title}.txt",
    f"Essay_1_{{username}}_{ATTEMPT}_{{title}}.txt",
    "{id}-77 - {name} - Oct 5, 2026 914 PM - {title}.txt",
    "{id}-77 - {name} - Oct 5, 2026 914 PM/{title}.txt",
    "[1]Week, [1]Essays, [1]Unit/[1] - {username} - {title}.txt",
]
ANONYMOUS_TEMPLATES = [
    "anon_x{id}_9{id}_{title}.txt",
    "LATE_anon_{id}_9{id}_{title}.txt",
    "Participant_{id}_assignsubmission_file/{title}.txt",
    "{id}-77 - Anonymous User {id} - Oct 5, 2026 914 PM - {title}.txt",
    "[1]Unit/[1] - 00f636b9ac6d480c9fb95c23bf1d{id} - {title}.txt",
]
OTHER_TEMPLATES = ["{name} - {title}.txt", "{username}/{title}.txt", "{id}_reply_{title}.txt"]
TITLE_TEMPLATES = [
    "library",
    "{name}",
    "{username}",
    "Reply to {name}",
    "{name} - a profile",
    "{name} essay 2",
    "{sortable}_{id}_9{id}_essay",
    "{name}_{id}_assignsubmission_file_essay",
    f"Essay_{{username}}_{ATTEMPT}_essay",
]


def generate_students(rng):
    """Return each student's template fields. Names collide often, and the LMS may shorten them."""
    students = []
    for index in range(10):
        given_name = rng.choice(["Ann", "Anna", "Sam", "Lee", "José", "Marie"])
        family_name = rng.choice(["Lee", "Tarn", "Vale", "Vale-Korr", "O'Neil", "Sam"])
        middle_name, suffix = rng.choice(["", "", "Marie"]), rng.choice(["", "", "", "Jr."])
        full_name = " ".join(filter(None, [given_name, middle_name, family_name, suffix]))
        middle_name, suffix = (rng.choice([name_part, ""]) for name_part in (middle_name, suffix))
        students.append(
            {
                "id": 100 + index,
                "username": f"{given_name[0]}{rng.choice(['', '_', '.'])}{index}".lower(),
                "full_name": full_name,
                "name": " ".join(filter(None, [given_name, middle_name, family_name, suffix])),
                "sortable": "".join(
                    filter(str.isalpha, family_name + given_name + middle_name + suffix)
                ).lower(),
            }
        )
    return students


@pytest.mark.parametrize("template", LMS_TEMPLATES + ANONYMOUS_TEMPLATES + OTHER_TEMPLATES)
def test_match_generated_download_assigns_only_authors(template):
    rng, match_count = random.Random(template), 0
    for _ in range(25):
        students, authors = generate_students(rng), {}
        for student in rng.sample(students, rng.randint(1, 8)):
            title = rng.choice(TITLE_TEMPLATES).format(**rng.choice(students))
            authors[template.format(**student, title=title)] = student["username"]
        names_by_username = {student["username"]: student["full_name"] for student in students}
        for path, username in match_files(dict.fromkeys(authors, "Words."), names_by_username)[
            0
        ].items():
            assert username in (None, authors[path]), (path, names_by_username)
            match_count += username is not None
    if template in LMS_TEMPLATES:
        assert match_count > 50
    elif template in ANONYMOUS_TEMPLATES:
        assert match_count == 0
