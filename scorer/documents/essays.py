"""Reading of essays from documents, directories, zip archives and tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from scorer.documents.archives import is_archive, is_system_file, read_archive
from scorer.documents.column_mapping import read_mapped_table
from scorer.documents.column_roles import ESSAY_ROLES, ID, PROMPT
from scorer.documents.formats import read_document
from scorer.documents.limits import MAX_ARCHIVE_BYTES, MAX_FILE_BYTES, MAX_TABLE_BYTES, check_size
from scorer.documents.table_layout import TableOptions
from scorer.documents.tables import Problem, Row, is_table
from scorer.errors import DocumentError
from scorer.results import Essay

TEXT_COLUMNS = ("text", "full_text", "essay")


def essay_from_row(row: Row) -> Essay:
    """Return the essay in `row`, a row from `read_table`. Its text may be empty.

    The text is the longest cell among `TEXT_COLUMNS`. The id defaults to `row.number`.
    """
    texts = [row.cells[key] for key in TEXT_COLUMNS if key in row.cells]
    essay_id, prompt = (
        next((row.cells[key].strip() for key in keys if key in row.cells), "")
        for keys in (ID.keys, PROMPT.headers)
    )
    return Essay(max(texts, key=len, default=""), id=essay_id or str(row.number), prompt=prompt)


def read_essays(
    paths: Iterable[Path], options: TableOptions | None = None
) -> Iterator[Essay | Problem]:
    """Yield every essay under `paths` in order, with a `Problem` for each bad file or row."""
    for path in paths:
        if not path.is_dir():
            yield from _read_path(path, path.name, options)
            continue
        files = (file for file in path.rglob("*") if file.is_file())
        names = sorted(file.relative_to(path).as_posix() for file in files)
        names = [name for name in names if not is_system_file(name)]
        if not names:
            yield Problem(str(path), "This folder holds no files.")
        for name in names:
            yield from _read_path(path / name, name, options)


def _read_path(path: Path, name: str, options: TableOptions | None) -> Iterator[Essay | Problem]:
    limit = MAX_TABLE_BYTES if is_table(name) else MAX_FILE_BYTES
    try:
        check_size(path.stat().st_size, MAX_ARCHIVE_BYTES if is_archive(name) else limit)
        data = path.read_bytes()
        if is_archive(name):
            for member in read_archive(data, name):
                yield from _read_file(member.data, member.name, f"{path}/{member.name}", options)
        else:
            yield from _read_file(data, name, str(path), options)
    except OSError as error:
        yield Problem(str(path), f"{error.strerror}.")
    except DocumentError as error:
        yield Problem(str(path), str(error))


def _read_file(
    data: bytes, name: str, location: str, options: TableOptions | None
) -> Iterator[Essay | Problem]:
    try:
        if not is_table(name):
            yield Essay(text=read_document(data, name), id=name)
            return
        table = read_mapped_table(data, location, ESSAY_ROLES, options)
    except DocumentError as error:
        yield Problem(location, str(error))
        return
    if not table.rows and not table.problems:
        yield Problem(location, "This table has a header but no essays.")
    yield from table.problems
    yield from map(table.get_essay, table.rows)
