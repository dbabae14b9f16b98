"""Matches roster rows to accounts without writing to the database. Ambiguous rows are skipped."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Lower
from django.utils.text import slugify

from grading.accounts.models import User
from grading.accounts.permissions import IS_FACULTY
from grading.courses.models import Course, Membership
from grading.courses.roster.parser import RosterRow
from grading.courses.selectors import get_teacher_courses


class RosterMatchStatus(models.TextChoices):
    NEW = "new", "New account"
    ADDED = "added", "Has an account"
    RETURNED = "returned", "Comes back"
    PRESENT = "present", "Already here"
    SKIPPED = "skipped", "Left out"


@dataclass
class RosterMatch:
    entry: RosterRow
    outcome: RosterMatchStatus
    user: User | None = None
    """Unsaved, for a new account."""
    problem: str = ""


def _split_name(name: str) -> tuple[str, ...]:
    """Return the casefolded words of `name`, given name first, ignoring punctuation."""
    family_name, _, given_name = name.casefold().partition(",")
    return tuple(re.findall(r"[^\s,.'’–-]+", f"{given_name} {family_name}"))


def _build_username_stem(entry: RosterRow) -> str:
    source = entry.email.partition("@")[0] or entry.name
    return slugify(source.replace(".", " ")).replace("-", ".")[:40] or "student"


def match_roster(course: Course, teacher: User, entries: Sequence[RosterRow]) -> list[RosterMatch]:
    matcher = _RosterMatcher(course, teacher, entries)
    return [matcher.match_row(entry) for entry in entries]


class _RosterMatcher:
    def __init__(self, course: Course, teacher: User, entries: Sequence[RosterRow]) -> None:
        self.is_active_by_user_id = dict(course.memberships.values_list("user", "is_active"))
        usernames = {entry.username for entry in entries} - {""}
        lowercase_usernames = {username.lower() for username in usernames}
        users = User.objects.alias(login=Lower("username"), address=Lower("email")).filter(
            Q(login__in=lowercase_usernames)
            | Q(username__in=usernames)
            | Q(address__in={entry.email.lower() for entry in entries} - {""})
            | Q(pk__in=course.memberships.values("user"))
        )
        teacher_memberships = Membership.objects.filter(
            user=OuterRef("pk"), course__in=get_teacher_courses(teacher)
        )
        self.faculty_ids = set(users.filter(IS_FACULTY).values_list("pk", flat=True))
        self.teacher_member_ids = set(
            users.filter(Exists(teacher_memberships)).values_list("pk", flat=True)
        )
        self.users_by_username: dict[str, User] = {}
        self.users_by_email: defaultdict[str, list[User]] = defaultdict(list)
        self.students_by_name: defaultdict[tuple[str, ...], list[User]] = defaultdict(list)
        for user in users:
            self.users_by_username[user.username.lower()] = user
            self.users_by_email[user.email.lower()].append(user)
            if user.pk in self.is_active_by_user_id and user.pk not in self.faculty_ids:
                self.students_by_name[_split_name(user.name)].append(user)
        self.reserved_usernames = lowercase_usernames | set(
            map(str.lower, User.objects.values_list("username", flat=True))
        )
        self.first_row_numbers: dict[object, str] = {}

    def match_row(self, entry: RosterRow) -> RosterMatch:
        candidates = [] if entry.problem else self._find_candidates(entry)
        if problem := entry.problem or self._get_skip_reason(entry, candidates):
            return RosterMatch(entry, RosterMatchStatus.SKIPPED, problem=problem)
        if not candidates:
            username = entry.username or self._reserve_username(_build_username_stem(entry))
            new_user = User(
                username=username, name=entry.name, email=entry.email, awaits_password=True
            )
            return RosterMatch(entry, RosterMatchStatus.NEW, new_user)
        outcomes = {
            None: RosterMatchStatus.ADDED,
            False: RosterMatchStatus.RETURNED,
            True: RosterMatchStatus.PRESENT,
        }
        return RosterMatch(
            entry, outcomes[self.is_active_by_user_id.get(candidates[0].pk)], candidates[0]
        )

    def _find_candidates(self, entry: RosterRow) -> list[User]:
        if entry.username:
            user = self.users_by_username.get(entry.username.lower())
            return [user] if user else []
        name_words = _split_name(entry.name)
        # Siblings may share an email address, so the name must match too.
        users_with_email = self.users_by_email[entry.email.lower()] if entry.email else []
        if candidates := [
            user
            for user in users_with_email
            if not name_words or _split_name(user.name) == name_words
        ]:
            return candidates
        same_name_students = self.students_by_name[name_words] if name_words else []
        return [user for user in same_name_students if not (user.email and entry.email)]

    def _get_skip_reason(self, entry: RosterRow, candidates: list[User]) -> str:
        if len(candidates) > 1:
            return "More than one account fits. Add a username to say which."
        if candidates and (problem := self._get_account_conflict(candidates[0], entry)):
            return problem
        new_user_key = entry.username.lower() or (_split_name(entry.name), entry.email.lower())
        first_row_number = self.first_row_numbers.setdefault(
            candidates[0].pk if candidates else new_user_key, entry.row_number
        )
        if first_row_number != entry.row_number:
            return (
                f"It repeats row {first_row_number}. "
                "If this is someone else, give them another username."
            )
        return ""

    def _get_account_conflict(self, user: User, entry: RosterRow) -> str:
        if entry.name and user.name:
            is_same_user = _split_name(entry.name) == _split_name(user.name)
        else:
            is_same_user = user.pk in self.teacher_member_ids
        if entry.username and entry.email and entry.email.lower() == user.email.lower():
            is_same_user = True
        if user.pk in self.faculty_ids or not user.is_active or not is_same_user:
            return "That username or email is someone else's. Check the name, or choose another."
        # Enrolling `user` here would invalidate the reset link that another teacher issued.
        if user.pk not in self.teacher_member_ids and not user.has_usable_password():
            return "They have an account with no password yet. Add them once they have chosen one."
        return ""

    def _reserve_username(self, stem: str) -> str:
        usernames = itertools.chain(
            [stem], (f"{stem}{suffix_number}" for suffix_number in itertools.count(2))
        )
        username = next(
            candidate for candidate in usernames if candidate not in self.reserved_usernames
        )
        self.reserved_usernames.add(username)
        return username
