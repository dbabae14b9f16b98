"""Extracts the body text of an RTF file, with tracked changes accepted.

Existing RTF libraries are not used, because they keep deleted text and link URLs.
"""

import re
from dataclasses import dataclass, replace

from scorer.documents.limits import check_nesting
from scorer.documents.magic_bytes import CORRUPT_FILE_MESSAGE
from scorer.documents.superscripts import delimit_superscript
from scorer.errors import DocumentError

_TOKEN_PATTERN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?"
    rb"|(?P<hex>(?:\\'[0-9a-fA-F]{2}[\r\n]*+)++)"
    rb"|\\(?P<symbol>.)"
    rb"|(?P<brace>[{}])"
    rb"|(?P<text>[^\\{}]+)",
    re.DOTALL,
)
_SKIPPED_DESTINATION_PATTERN = re.compile(
    r"\*|annotation|colortbl|fldinst|fonttbl|footnote|(head|foot)er[flr]?|info|listtext|nonshppict"
    "|object|pict|pntext|stylesheet|tc|xe"
)
_CHARACTERS_BY_CONTROL_WORD = {
    **dict.fromkeys(("par", "line", "sect", "page", "cell", "nestcell", "row", "\n", "\r"), "\n"),
    **dict.fromkeys(("emspace", "enspace", "qmspace"), " "),
    **{symbol: symbol for symbol in "\\{}"},
    "tab": "\t",
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "~": "\xa0",
    "_": "-",
}
_CHARSET_ENCODINGS = {
    **{0: "cp1252", 77: "mac_roman", 128: "cp932", 129: "cp949", 134: "gbk", 136: "cp950"},
    **{161: "cp1253", 162: "cp1254", 163: "cp1258", 177: "cp1255", 178: "cp1256"},
    **{186: "cp1257", 204: "cp1251", 222: "cp874", 238: "cp1250"},
}


@dataclass
class _GroupState:
    """The formatting state, which a group's closing brace restores."""

    is_skipped: bool = False
    is_deleted: bool = False
    is_hidden: bool = False
    is_superscript: bool = False
    font: int = 0
    fallback_length: int = 1
    """The number of fallback bytes after each Unicode escape."""


def read_rtf(data: bytes) -> str:
    return _RtfParser().extract_text(data)


class _RtfParser:
    def __init__(self) -> None:
        self.fragments: list[str] = []
        self.groups = [_GroupState()]
        self.default_encoding = "cp1252"
        self.font_encodings: dict[int, str] = {}
        self.skip_count = 0
        self.is_drop_cap = False

    def extract_text(self, data: bytes) -> str:
        offset = 0
        while token := _TOKEN_PATTERN.match(data, offset):
            offset = token.end()
            if token["brace"] == b"{":
                self.groups.append(replace(self.groups[-1]))
                check_nesting(len(self.groups))
            elif token["brace"]:
                self.groups.pop()
                self.skip_count = 0
                if len(self.groups) == 1:
                    return "".join(self.fragments)
            elif token["word"] == b"bin":
                offset += max(0, int(token["number"] or 0))
            elif control_word := token["word"] or token["symbol"]:
                self._apply_control(control_word.decode("latin-1"), int(token["number"] or 1))
            elif token["hex"]:
                self._append_bytes(bytes.fromhex(token["hex"].replace(b"\\'", b"").decode()))
            else:
                self._append_bytes(token["text"].translate(None, b"\r\n"))
        raise DocumentError(CORRUPT_FILE_MESSAGE)

    def _apply_control(self, control_word: str, parameter: int) -> None:
        group = self.groups[-1]
        self.skip_count = 0
        match control_word:
            case "u":
                self._append_text(chr(parameter % 0x10000))
                self.skip_count = group.fallback_length
            case "uc":
                group.fallback_length = max(0, parameter)
            case "deleted":
                group.is_deleted = bool(parameter)
            case "v":
                group.is_hidden = bool(parameter)
            case "plain":
                group.is_deleted = group.is_hidden = group.is_superscript = False
            case "super" | "sub" | "nosupersub":
                group.is_superscript = control_word == "super" and bool(parameter)
            case "dropcapli" | "dropcapt":
                self.is_drop_cap = bool(parameter) and not group.is_skipped
            case "pard":
                self.is_drop_cap = False
            case "par" if self.is_drop_cap:
                # A drop cap is stored as a paragraph of its own, before the rest of its word.
                self.is_drop_cap = False
            case "f":
                group.font = parameter
            case "fcharset" if parameter in _CHARSET_ENCODINGS:
                self.font_encodings[group.font] = _CHARSET_ENCODINGS[parameter]
            case "ansicpg" if f"cp{parameter}" in _CHARSET_ENCODINGS.values():
                self.default_encoding = f"cp{parameter}"
            case _ if control_word in _CHARACTERS_BY_CONTROL_WORD:
                self._append_text(_CHARACTERS_BY_CONTROL_WORD[control_word])
            case _ if _SKIPPED_DESTINATION_PATTERN.fullmatch(control_word):
                group.is_skipped = True

    def _append_bytes(self, encoded_text: bytes) -> None:
        encoding = self.font_encodings.get(self.groups[-1].font, self.default_encoding)
        self._append_text(encoded_text[self.skip_count :].decode(encoding, "replace"))
        self.skip_count = max(0, self.skip_count - len(encoded_text))

    def _append_text(self, text: str) -> None:
        group = self.groups[-1]
        if text and not (group.is_skipped or group.is_deleted or group.is_hidden):
            self.fragments.append(delimit_superscript(text) if group.is_superscript else text)
