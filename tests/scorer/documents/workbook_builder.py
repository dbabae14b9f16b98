"""Builds minimal XLSX workbooks whose cells are all shared strings."""

import io
import zipfile
from xml.sax.saxutils import escape

NAMESPACE = "http://schemas.openxmlformats.org"


def build_workbook(sheets):
    """Return XLSX bytes for `sheets`, a mapping of sheet names to rows of up to 26 cells."""
    strings, members, entries, relationships = {}, {}, "", ""
    for sheet_number, (name, rows) in enumerate(sheets.items(), start=1):
        markup = "".join(
            f'<row r="{row_number}">'
            + "".join(
                f'<c r="{chr(65 + index)}{row_number}" t="s">'
                f"<v>{strings.setdefault(cell, len(strings))}</v></c>"
                for index, cell in enumerate(row)
                if cell
            )
            + "</row>"
            for row_number, row in enumerate(rows, start=1)
        )
        members[f"xl/worksheets/{sheet_number}.xml"] = (
            f"<worksheet><sheetData>{markup}</sheetData></worksheet>"
        )
        entries += f'<sheet name="{name}" sheetId="{sheet_number}" r:id="s{sheet_number}"/>'
        relationships += (
            f'<Relationship Id="s{sheet_number}" Target="worksheets/{sheet_number}.xml" '
            f'Type="{NAMESPACE}/officeDocument/2006/relationships/worksheet"/>'
        )
    shared_strings_xml = "".join(f"<si><t>{escape(string)}</t></si>" for string in strings)
    members |= {
        "_rels/.rels": '<Relationships><Relationship Id="w" Target="xl/workbook.xml" '
        f'Type="{NAMESPACE}/officeDocument/2006/relationships/officeDocument"/></Relationships>',
        "xl/workbook.xml": f'<workbook xmlns:r="{NAMESPACE}/officeDocument/2006/relationships">'
        f"<sheets>{entries}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": f"<Relationships>{relationships}</Relationships>",
        "xl/sharedStrings.xml": f"<sst>{shared_strings_xml}</sst>",
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in members.items():
            archive.writestr(path, content)
    return buffer.getvalue()
