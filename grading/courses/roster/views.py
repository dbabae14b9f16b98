"""The roster pages: upload, preview and confirm."""

from collections import Counter
from contextlib import suppress
from dataclasses import astuple
from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.courses.models import Course, StagedTable
from grading.courses.roster.matcher import RosterMatchStatus, match_roster
from grading.courses.roster.parser import (
    MAX_ROSTER_BYTES,
    MAX_ROSTER_ROWS,
    ROLES,
    RosterRow,
    read_roster,
    stage_roster,
)
from grading.courses.roster.services import apply_roster
from grading.courses.selectors import get_course
from grading.courses.tables.forms import TableOptionsForm
from grading.courses.tables.staging import (
    EXPIRED_MESSAGE,
    TableChoiceError,
    find_staged_table,
    save_options,
)
from scorer.documents import TABLE_SUFFIXES

PREVIEW_MAX_AGE = timedelta(days=1)
_SIGNING_SALT = "traitmark.roster"


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Roster file",
        help_text=(
            f"CSV, TSV or XLSX, of up to {MAX_ROSTER_ROWS:,} rows "
            f"and {MAX_ROSTER_BYTES // 2**20} MB."
        ),
        widget=forms.FileInput({"accept": ",".join((*TABLE_SUFFIXES, ".txt"))}),
    )


def roster_view(request: HttpRequest, course_id: int) -> HttpResponse:
    """Render the upload form, or preview the staged table given by `?upload=`."""
    course = get_course(get_authenticated_user(request), course_id, role=Role.TEACHER)
    if "upload" in request.GET:
        staged_table = find_staged_table(StagedTable.Purpose.ROSTER, course, request.GET["upload"])
        if staged_table:
            return _handle_preview(request, course, staged_table)
        messages.warning(request, EXPIRED_MESSAGE)
        return redirect("courses:roster", course.pk)
    form = UploadForm(get_post_data(request), request.FILES or None)
    if form.is_valid():
        with add_errors_to_form(form):
            staged_table = stage_roster(course, form.cleaned_data["file"])
            with suppress(TableChoiceError):
                read_roster(staged_table)
            staged_table.save()
            return redirect(f"{request.path}?upload={staged_table.pk}")
    context = {"course": course, "form": form, "sends_mail": settings.SENDS_MAIL}
    return render(request, "courses/roster.html", context)


def _handle_preview(
    request: HttpRequest, course: Course, staged_table: StagedTable
) -> HttpResponse:
    options_form = TableOptionsForm(get_post_data(request), staged_table, ROLES)
    if options_form.needs_reread():
        with add_errors_to_form(options_form):
            options_form.apply_options()
            with suppress(TableChoiceError):
                read_roster(staged_table)
            save_options(staged_table)
            if "apply" not in request.POST:
                messages.warning(request, "The columns changed, so check the list again.")
            return redirect(request.get_full_path())
        staged_table.refresh_from_db(fields=["options", "layout_json", "error"])
    elif not options_form.errors and get_post_data(request, "rows"):
        return _confirm_roster(request, course, staged_table)
    context: dict[str, Any] = {"course": course, "options": options_form}
    if not staged_table.error:
        roster_file = read_roster(staged_table)
        matches = match_roster(course, get_authenticated_user(request), roster_file.entries)
        rows = list(map(astuple, roster_file.entries))
        context |= {
            "usable_matches": [match for match in matches if match.user],
            "skipped_matches": [match for match in matches if not match.user],
            "ignored_rows": roster_file.ignored_rows,
            "counts": Counter(match.outcome.value for match in matches),
            "rows": signing.dumps(rows, salt=_SIGNING_SALT, compress=True),
            "sends_mail": settings.SENDS_MAIL,
        }
    return render(request, "courses/roster_preview.html", context)


def _confirm_roster(
    request: HttpRequest, course: Course, staged_table: StagedTable
) -> HttpResponse:
    """Enroll the signed `rows` posted from the preview, which are exactly the rows that were
    displayed.
    """
    try:
        rows = signing.loads(request.POST["rows"], salt=_SIGNING_SALT, max_age=PREVIEW_MAX_AGE)
    except signing.BadSignature:
        messages.error(request, "That preview has expired, so nobody was added. Upload it again.")
        return redirect("courses:roster", course.pk)
    with add_errors_to_messages(request):
        entries, by_mail = [RosterRow(*row) for row in rows], "mail" in request.POST
        matches, links = apply_roster(
            course, get_authenticated_user(request), entries, by_mail=by_mail
        )
        staged_table.delete()
        outcomes = Counter(match.outcome for match in matches)
        added_count = (
            len(matches) - outcomes[RosterMatchStatus.SKIPPED] - outcomes[RosterMatchStatus.PRESENT]
        )
        suffix = (
            f" Rows left out: {count}." if (count := outcomes[RosterMatchStatus.SKIPPED]) else ""
        )
        messages.success(request, f"Added {added_count:,} student{pluralize(added_count)}.{suffix}")
        if links:
            return render(
                request, "courses/password_links.html", {"course": course, "links": links}
            )
    return redirect("courses:people", course.pk)
