"""The files in files/ hold one model-written essay, as LibreOffice and Chromium saved it."""

import io
import zipfile
from pathlib import Path

import pytest

FIXTURE_DIRECTORY = Path(__file__).parent / "files"


@pytest.fixture
def file_loader():
    return lambda name: (FIXTURE_DIRECTORY / name).read_bytes()


@pytest.fixture
def essay_text():
    return "\n\n".join((FIXTURE_DIRECTORY / "essay.txt").read_text().splitlines())


@pytest.fixture
def zip_factory():
    def build_zip(members):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        return buffer.getvalue()

    return build_zip


@pytest.fixture
def file_editor(file_loader, zip_factory):
    """A function that returns a docx, odt or xlsx fixture with bytes replaced in one member."""

    def edit_member(name, member_name, old_bytes, new_bytes):
        with zipfile.ZipFile(io.BytesIO(file_loader(name))) as archive:
            members = {member: archive.read(member) for member in archive.namelist()}
        assert old_bytes in members[member_name]
        return zip_factory(
            {**members, member_name: members[member_name].replace(old_bytes, new_bytes)}
        )

    return edit_member
