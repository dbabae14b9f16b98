import io
import zipfile

import pytest

from scorer.documents import ArchiveMember, Owner, archives, owner_hint, read_archive, zip_limits
from scorer.documents.limits import MAX_MEMBERS, MB
from scorer.errors import DocumentError


def test_read_archive_skips_system_files_and_sorts_by_name(zip_factory):
    system_files = ["__MACOSX/._a.txt", ".DS_Store", "~$a.docx", ".~lock.a.odt#", "Thumbs.db", "c/"]
    data = zip_factory({"c\\b.txt": "b", "a.txt": "a", **dict.fromkeys(system_files, "")})
    assert read_archive(data, "a.zip") == [
        ArchiveMember("a.txt", b"a"),
        ArchiveMember("c/b.txt", b"b"),
    ]


def test_read_archive_macos_names_are_normalized(zip_factory):
    data = zip_factory({"cafe__.txt": "a"}).replace(b"cafe__", "cafe\u0301".encode())
    assert read_archive(data, "a.zip")[0].name == "café.txt"


def test_read_archive_extracts_one_nested_level_and_keeps_invalid_zip(zip_factory):
    inner_zip = zip_factory({"a.txt": "a", "deep.zip": zip_factory({"b.txt": "b"})})
    members = read_archive(zip_factory({"bad.zip": "x", "in.zip": inner_zip}), "a.zip")
    assert [member.name for member in members] == ["bad.zip", "in.zip/a.txt", "in.zip/deep.zip"]


def test_read_archive_size_limit_includes_nested_zips(zip_factory, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", MB)
    content = bytes(600_000)
    with pytest.raises(DocumentError, match="unpacks to more"):
        read_archive(zip_factory({"a.txt": content, "b.txt": content}), "a.zip")
    members = read_archive(
        zip_factory({"a.txt": content, "b.zip": zip_factory({"b.txt": content})}), "a.zip"
    )
    assert [member.name for member in members] == ["a.txt", "b.zip"]


def test_read_archive_invalid_zip_raises(zip_factory):
    encrypted_zip = bytearray(zip_factory({"a.txt": "a"}))
    encrypted_zip[encrypted_zip.index(b"PK\x01\x02") + 8] |= 1
    for data, message in [
        (bytes(encrypted_zip), "password"),
        (b"not a zip", "damaged"),
        (zip_factory({".DS_Store": ""}), "no files"),
        (zip_factory({str(index): "" for index in range(MAX_MEMBERS + 1)}), "5,000 files"),
    ]:
        with pytest.raises(DocumentError, match=message):
            read_archive(data, "a.zip")


@pytest.mark.parametrize(
    "templates",
    [
        ["class/{}.txt", "__MACOSX/class/._{}.txt"],
        ["Ann Lee_{}_assignsubmission_file/", "Ann Lee_{}_assignsubmission_file/essay.txt"],
        [
            "Essay_s{}_attempt_2026-10-05-21-14-03.txt",
            "Essay_s{}_attempt_2026-10-05-21-14-03_a.txt",
        ],
    ],
)
def test_read_archive_metadata_entries_are_not_counted(zip_factory, templates):
    names = [template.format(index) for index in range(2_600) for template in templates]
    members = read_archive(zip_factory(dict.fromkeys(names, "")), "a.zip")
    assert len([member for member in members if not member.name.endswith("-03.txt")]) == 2_600


def test_read_archive_largest_moodle_download_rezipped_on_macos_is_accepted(zip_factory):
    directory = "ENG 101-Essay 1-12345/Firstname Middlename Lastname_{}_assignsubmission_file"
    filename = "The library in my town, final draft.docx"
    names = [f"{directory}/", f"{directory}/{filename}"]
    names += [f"__MACOSX/{directory}/", f"__MACOSX/{directory}/._{filename}"]
    names += [f"__MACOSX/{directory.replace('/', '/._')}"]
    entries = {name.format(index): "" for index in range(MAX_MEMBERS) for name in names}
    assert len(read_archive(zip_factory(entries), "a.zip")) == MAX_MEMBERS


def test_read_archive_oversized_central_directory_is_refused_unparsed(zip_factory, monkeypatch):
    data = zip_factory({f"{index}/": "" for index in range(100)})
    monkeypatch.setattr(zip_limits, "MAX_DIRECTORY_BYTES", 4_000)
    monkeypatch.delattr(zipfile, "ZipInfo")
    with pytest.raises(DocumentError, match="too many files and folders"):
        read_archive(data, "a.zip")


def test_read_archive_nested_zips_share_the_directory_limit(zip_factory, monkeypatch):
    inner_zip = zip_factory({"a.txt": "a"} | {f"{index}/": "" for index in range(50)})
    monkeypatch.setattr(
        zip_limits,
        "MAX_DIRECTORY_BYTES",
        zip_limits.get_directory_size(io.BytesIO(inner_zip)) + 200,
    )
    members = read_archive(zip_factory({"1.zip": inner_zip, "2.zip": inner_zip}), "a.zip")
    assert [member.name for member in members] == ["1.zip/a.txt", "2.zip"]


BLACKBOARD_OWNER = Owner("", "", "blackboard", username="flast")
BRIGHTSPACE_OWNER = Owner("First Last-Name", "42", "brightspace")
OPEN_EDX_OWNER = Owner("", "", "openedx", username="flast")
CANVAS_OWNER = Owner("lastfirst", "42", "canvas")
MOODLE_OWNER = Owner("First Last", "42", "moodle")


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("lastfirst_42_9001_Essay_2_3_final.docx", CANVAS_OWNER),
        ("submissions/lastfirst_42_text.html", CANVAS_OWNER),
        ("lastfirst_42_9001_work.zip/essay.txt", CANVAS_OWNER),
        ("lastfirst_LATE_42_9001_essay.pdf", Owner("lastfirst", "42", "canvas", late=True)),
        ("onestudent1_42_9001_essay.pdf", Owner("onestudent1", "42", "canvas")),
        ("First Last_42_assignsubmission_file/essay.docx", MOODLE_OWNER),
        ("First Last_42_assignsubmission_onlinetext_/onlinetext.html", MOODLE_OWNER),
        ("First Last_42_assignsubmission_file_essay.docx", MOODLE_OWNER),
        ("LATE_anon_a1B2c_9001_essay.docx", None),
        ("anon_12345_9001_essay.docx", None),
        ("Essay_2026_03_final.docx", None),
        ("essay_2.docx", None),
        ("mlopez/essay_2027_01_05.txt", None),
        ("mlopez/library_2027_11_12.txt", None),
        ("mlopez/library_12_11_2027.txt", None),
        ("2026-2027 - English - Period 3/essay.txt", None),
        ("anon_ab_9001_Essay_starn_attempt_2026-10-05-21-14-03_a.txt", None),
        ("lastfirst_42_9001_Sam Tarn_7_assignsubmission_file_a.txt", CANVAS_OWNER),
        ("Essay 1_flast_attempt_2026-10-05-21-14-03_tarnsam_1_2_a.txt", BLACKBOARD_OWNER),
        ("Opstel_flast_poging_2026-10-05-21-14-03_a.zip/b.txt", BLACKBOARD_OWNER),
        ("42-77 - First Last-Name - Oct 5, 2026 914 PM - Sam Tarn - a.txt", BRIGHTSPACE_OWNER),
        ("42-77 - First Last-Name- 5 October 2026 2114 - a.txt", BRIGHTSPACE_OWNER),
        ("Essay 1/42-77 - First Last-Name - Oct 15, 2026 1114 AM/a.txt", BRIGHTSPACE_OWNER),
        ("[1]Section, [1]Subsection, [1]Unit/[1] - flast - prompt_0.txt", OPEN_EDX_OWNER),
        ("Removed from course/[x] - flast - Sam Tarn - a.pdf", OPEN_EDX_OWNER),
    ],
)
def test_owner_hint_lms_path_returns_owner(name, owner):
    assert owner_hint(name) == owner
