"""The sentences that describe a `FitStatus` to teachers, on pages and in the API."""

from grading.fits.metrics import MIN_LABEL_COUNT
from grading.fits.status import FitStage, FitStatus
from grading.reviews.labels import format_kind_counts
from grading.reviews.models import Review

_RATINGS_BY_MIN_QWK = {0.8: "very well", 0.7: "well", 0.5: "fairly well"}
"""In descending order. 0.7 is the conventional threshold for deploying a model."""


def _describe_qwk(qwk: float) -> str:
    ratings = (rating for min_qwk, rating in _RATINGS_BY_MIN_QWK.items() if qwk >= min_qwk)
    return next(ratings, "loosely")


class FitStatusPresenter(FitStatus):
    """A `FitStatus` with its headline and explanation, worded for `viewer`."""

    @property
    def teacher_possessive(self) -> str:
        return "your" if self.is_own else f"{self.teacher}’s"

    @property
    def headline(self) -> str:
        has_model = self.assignment.has_model
        if agreement := self.agreement:
            teacher_name = "you" if self.is_own else str(self.teacher)
            return f"The suggested scores agree with {teacher_name} {_describe_qwk(agreement.qwk)}"
        if self.stage == FitStage.OFF:
            return "The rubric’s scoring model is in use" if has_model else "You give every score"
        if self.stage == FitStage.NO_BETTER:
            return "The rubric’s scoring model stays" if has_model else "No suggested scores yet"
        if self.is_excluded:
            return "The scoring model can’t learn from this course"
        if (remaining_count := MIN_LABEL_COUNT - self.label_count) <= 0:
            return f"The scoring model is learning from {self.teacher_possessive} marking"
        suffix = "s" if remaining_count > 1 else ""
        essays = f"{remaining_count}{' more' if self.label_count else ''} essay{suffix}"
        if not self.is_own:
            return f"Scores will follow {self.teacher_possessive} marking after {essays}"
        outcome = "that follow your marking" if has_model else "for the rest"
        return f"Mark {essays} to get suggested scores {outcome}"

    @property
    def explanation(self) -> list[str]:
        lines = self._describe_report() if self.report else [self._describe_missing_fit()]
        if self.has_failed:
            lines.append("The last attempt to update it failed. It tries again within the hour.")
        return lines

    def _describe_missing_fit(self) -> str:
        if self.assignment.gives_practice_feedback:
            return "Students see its scores immediately here, so they follow nobody’s marking."
        if self.assignment.archived:
            return "An archived assignment gets no new suggested scores."
        if self.stage == FitStage.OFF:
            return "The scoring model can learn from the essays that you mark, if you ask it to."
        if self.is_excluded:
            return "An admin has excluded this course from training, so marking here isn’t used."
        if self.priority_ids:
            return (
                "The scoring model learns this rubric from the scores given. The essays at the top "
                "of the queue are a mix of weak, middling and strong ones, so they teach it most."
            )
        return (
            "The scoring model learns this rubric from the scores given, in this assignment and in "
            "later ones."
        )

    def _describe_report(self) -> list[str]:
        assert self.report
        lines = []
        if agreement := self.agreement:
            lines.append(
                f"Tested on {self.teacher_possessive} {agreement.essays:,} marked essays, each "
                f"left out in turn, {agreement.tally.same_fraction:.0%} of the suggested scores "
                f"were "
                f"the same as {'yours' if self.is_own else self.teacher_possessive}, and "
                f"{agreement.tally.close_fraction:.0%} were the same or close."
            )
        labels_by_reason: dict[str, list[str]] = {}
        for trait, reason in self.traits:
            if reason:
                labels_by_reason.setdefault(reason, []).append(trait.label)
        prefix = "It changes nothing" if self.assignment.has_model else "It suggests no score"
        for reason, labels in labels_by_reason.items():
            lines.append(f"{prefix} for {', '.join(labels)}. {reason}")
        basis = (
            f"This rests on {self.report.essays:,} reviews: "
            f"{format_kind_counts(self.report.kinds)}."
        )
        if agreement and self.report.kinds.keys() != {Review.Kind.BLIND}:
            basis += (
                " Seeing a score first raises agreement, so reviews with suggested scores hidden "
                "are the fair test."
            )
            if blind_counts := agreement.by_kind.get(Review.Kind.BLIND):
                basis += f" On those alone, {blind_counts.same_fraction:.0%} were the same."
        lines.append(basis)
        if agreement and not agreement.from_here:
            lines.append("All are from other assignments, so check the first few here with care.")
        if not agreement:
            lines.append("It tries again as more essays are marked.")
        return lines
