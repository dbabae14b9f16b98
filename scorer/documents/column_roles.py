"""The roles that a column can have, each with the headers and the cell values that indicate it."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import regex

from scorer.documents.cell_parsing import normalize_column_name

MIN_PROSE_WORDS = 10

EMAIL_ADDRESS = re.compile(r"[^\s<>(),;:@\"]{1,64}@[^\s<>(),;:@\"]+\.\w+")
_FULL_NAME_PATTERN = regex.compile(
    r"[\p{Lu}\p{Lo}][\p{L}\p{M}'’.-]*(,? [\p{L}\p{M}'’.-]+){1,5}|\p{Han}{2,4}"
)
_CAMEL_CASE_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z][a-zA-Z])")
_ANNOTATION_PATTERN = re.compile(
    r"[\[(](?!(?:first|last)(?: name)?[\])])[^\[\]()]*[\])]|['’]s\b|^\s*Q?\d+[.:)]\s", re.IGNORECASE
)
_WORD_PATTERN = regex.compile(r"\p{L}+|\d+")
_ACCENT_PATTERN = regex.compile(r"(?<=\p{Latin})\p{M}+")


def build_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PERSON_WORDS = build_word_set(
    "student students pupil learner candidate participant child author writer respondent member "
    "attendee user alumno alumna estudiante eleve aluno schuler uczen ucznia ogrenci"
)
_FILLER_WORDS = build_word_set(
    "your the of what whats is are please enter type write select choose here below which in you "
    "legal official preferred chosen primary sis de del do"
)
_OTHER_PERSON_WORDS = build_word_set(
    "parent parents guardian carer mother father contact emergency teacher tutor instructor staff "
    "advisor adviser counselor counsellor marker grader rater reviewer reviewed partner peer by"
)


@lru_cache(maxsize=4096)
def split_words(text: str) -> tuple[str, ...]:
    """Return the lowercase words of `text`, without accents or annotations.

    "LastName [Required]" gives `("last", "name")`.
    """
    text = _CAMEL_CASE_PATTERN.sub(" ", _ANNOTATION_PATTERN.sub(" ", text))
    return tuple(
        _WORD_PATTERN.findall(
            _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", text.casefold()))
        )
    )


@lru_cache(maxsize=4096)
def _parse_header(header: str) -> tuple[str, bool, int]:
    """Return the joined significant words, whether `header` has a person word, and the filler
    count.
    """
    words = " ".join(split_words(header)).replace("user name", "username").split()
    significant_words = [word for word in words if word not in _FILLER_WORDS]
    phrase = "".join(word for word in significant_words if word not in _PERSON_WORDS)
    return phrase, not _PERSON_WORDS.isdisjoint(words), len(words) - len(significant_words)


@lru_cache(maxsize=4096)
def is_third_party_header(header: str) -> bool:
    """Return whether `header` refers to someone other than the student, as in "Email (parent)"."""
    return not _OTHER_PERSON_WORDS.isdisjoint(split_words(re.sub(r"[\[\]()]", " ", header)))


def is_email(cell: str) -> bool:
    return len(cell) < 300 and bool(EMAIL_ADDRESS.search(cell))


def is_full_name(cell: str) -> bool:
    return len(cell) < 80 and bool(_FULL_NAME_PATTERN.fullmatch(cell))


def is_prose(cell: str) -> bool:
    is_json = cell.startswith(("[[", "[{", '["', '{"'))
    return len(cell.split(maxsplit=MIN_PROSE_WORDS)) >= MIN_PROSE_WORDS and not is_json


def _is_possible_name(cell: str) -> bool:
    is_number = any(map(str.isdigit, cell[:200])) and not any(map(str.isalpha, cell[:200]))
    return not is_number and not EMAIL_ADDRESS.fullmatch(cell[:300])


@dataclass(frozen=True)
class Role:
    name: str
    """The key in `TableOptions.columns`."""
    label: str
    headers: tuple[str, ...]
    """The accepted headers in priority order, without case, spaces, punctuation or filler words.

    A leading "*" requires one of `_PERSON_WORDS` in the header, as in "Student ID" or "Pupil ID".
    """
    value_validator: Callable[[str], bool] | None = None
    """A header match is discarded if most of the column's values fail this predicate."""
    value_detector: Callable[[str], bool] | None = None
    """Without a header match, the role goes to the only column whose values mostly pass this
    predicate.
    """
    is_required: bool = False
    keys: tuple[str, ...] = ()
    """Column keys that outrank every other header."""

    def rank_header(self, header: str) -> tuple[int, int] | None:
        """Return a sort key, lower for a better match, or None if `header` doesn't match."""
        if self.keys and (key := normalize_column_name(header)) in self.keys:
            return -1, self.keys.index(key)
        phrase, has_student_word, filler_count = _parse_header(header)
        if is_third_party_header(header) and phrase != "tutorgroup":
            return None
        for candidate in [f"*{phrase}"] * has_student_word + [phrase]:
            if candidate in self.headers:
                is_nickname = not {"preferred", "chosen"}.isdisjoint(split_words(header))
                return self.headers.index(candidate) + is_nickname * len(self.headers), filler_count
        return None


def _split_headers(headers: str) -> tuple[str, ...]:
    return tuple(headers.split())


NAME = Role(
    "name",
    "Full name",
    _split_headers(
        "fullname *name name * names firstandlastname firstlastname firstnamelastname "
        "firstlast firstnameandlastname lastfirst lastfirstname lastnamefirstname "
        "lastfirstmiddle lastfirstmi surnameforename forenamesurname surnamefirstname "
        "firstnamesurname nameandsurname displayname sortablename nombrecompleto "
        "nombreyapellidos apellidosynombre nomcomplet nomprenom nometprenom nomecompleto "
        "imieinazwisko nazwiskoiimie adsoyad adısoyadı nombre nom nome naam "
        "姓名 氏名 名前 이름 성명 фио"
    ),
    value_validator=_is_possible_name,
)
FIRST_NAME = Role(
    "first_name",
    "First name",
    _split_headers(
        "firstname firstnames givenname givennames forename forenames first given fname "
        "namefirst christianname prenom vorname voornaam nombres imie ad adı имя 名"
    ),
    value_validator=_is_possible_name,
)
LAST_NAME = Role(
    "last_name",
    "Last name",
    _split_headers(
        "lastname lastnames surname surnames familyname last lname namelast secondname "
        "apellidos apellido nomfamille nachname familienname achternaam cognome sobrenome "
        "nazwisko soyad soyadı фамилия 姓"
    ),
    value_validator=_is_possible_name,
)
USERNAME = Role(
    "username",
    "Username",
    _split_headers(
        "username loginid login loginname logon logonname netid webid principalname upn "
        "benutzername anmeldename nombreusuario usuario identifiant"
    ),
    keys=("username", "user_name"),
)
EMAIL = Role(
    "email",
    "Email",
    _split_headers(
        "*email *emailaddress email emailaddress mail schoolemail schoolemailaddress "
        "emailaddr emailid correo correoelectronico courriel emailadresse"
    ),
    value_detector=is_email,
)
STUDENT_ID = Role("student_id", "Student ID", _split_headers("*id *number *no *num *"))
SECTION = Role(
    "section",
    "Section",
    _split_headers(
        "section sectionname sections period classperiod group groups class classname reg "
        "reggroup registrationgroup tutorgroup formgroup form homeroom klasse classe clase "
        "grupo turma klasa sınıf 班级"
    ),
)
TEXT = Role("text", "Essay", _split_headers("text fulltext essay essaytext"), is_required=True)
PROMPT = Role(
    "prompt",
    "Prompt",
    _split_headers("prompt question essayprompt essayquestion prompttext questiontext"),
)
ID = Role("id", "Essay ID", (), keys=("id", "text_id", "essay_id"))

NAME_ROLES = (NAME, FIRST_NAME, LAST_NAME)
PERSON_ROLES = (*NAME_ROLES, USERNAME, EMAIL)
ESSAY_ROLES = (TEXT, PROMPT, ID)
