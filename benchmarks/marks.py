"""Measure the agreement of marks with human corrections, for Traitmark and for Harper.

    python -m benchmarks.marks [--validation]

Thresholds are chosen with --validation, on texts that the encoder's training left out.
"""

import argparse
import inspect
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pydoc_data.topics import topics

from benchmarks.corpora import get_data_directory
from scorer.bundles import get_bundled_encoder
from scorer.datasets import open_table, read_corrected_texts
from scorer.encoder.runtime import open_encoder
from scorer.marks.detector import find_marks
from scorer.marks.edit_tags import CorrectedText, Edit, align_edits
from scorer.results import Essay
from scorer.text import NormalizedText, count_words, normalize_text
from scorer.training.fine_tuning import ERROR_VALIDATION_STRIDE


@dataclass(frozen=True)
class MarkMetrics:
    precision: float
    recall: float
    suggesting: float
    """The fraction of marks that have a suggestion."""
    exact: float
    """The fraction of suggestions that equal the corpus's correction."""

    @property
    def f05(self) -> float:
        return 1.25 * self.precision * self.recall / (0.25 * self.precision + self.recall)


def load_corrected_texts(validation: bool) -> list[CorrectedText]:
    directory = get_data_directory() / "errors"
    if validation:
        training_texts = read_corrected_texts(
            [directory / "wi-train.csv.gz", directory / "fce.csv.gz"]
        )
        return training_texts[::ERROR_VALIDATION_STRIDE]
    return read_corrected_texts([directory / "wi-dev.csv.gz"])


def find_traitmark_edits(original_texts: Sequence[str]) -> list[list[Edit]]:
    encoder_outputs = open_encoder(get_bundled_encoder()).encode(
        [normalize_text(original_text) for original_text in original_texts]
    )
    marks_by_text = (
        find_marks(encoder_output, Essay(encoder_output.text.original))
        for encoder_output in encoder_outputs
    )
    return [[(mark.start, mark.end, mark.suggestion) for mark in marks] for marks in marks_by_text]


def find_harper_edits(original_texts: Sequence[str]) -> list[list[Edit]]:
    """Run Harper with its default rules in British English, the corpus's dialect."""
    from harper import Dialect, Language, Lint, Linter, SuggestionKind

    def convert_lint(lint: Lint) -> Edit:
        start, end = lint.span.start, lint.span.end
        if not lint.suggestions:
            return start, end, None
        suggestion = lint.suggestions[0]
        is_insertion = suggestion.kind == SuggestionKind.INSERT_AFTER
        return end if is_insertion else start, end, suggestion.replacement_text

    linter = Linter(dialect=Dialect.BRITISH)
    return [
        list(map(convert_lint, linter.lint(original_text, language=Language.PLAINTEXT)))
        for original_text in original_texts
    ]


def compute_mark_metrics(
    corpus: Sequence[CorrectedText], predicted_edits: Sequence[Sequence[Edit]]
) -> MarkMetrics:
    counts: Counter[str] = Counter()
    for (original_text, gold_edits), edits in zip(corpus, predicted_edits, strict=True):
        text = normalize_text(original_text)
        gold_words, predicted_words = (
            _find_edited_indices(text, gold_edits),
            _find_edited_indices(text, edits),
        )
        counts.update(
            wrong=len(gold_words),
            marked=len(predicted_words),
            both=len(gold_words & predicted_words),
        )
        suggested_edits = [edit for edit in edits if edit[2] is not None]
        exact_count = sum(
            is_exact_edit(original_text, edit, gold_edits) for edit in suggested_edits
        )
        counts.update(marks=len(edits), suggested=len(suggested_edits), exact=exact_count)
    return MarkMetrics(
        precision=counts["both"] / counts["marked"],
        recall=counts["both"] / counts["wrong"],
        suggesting=counts["suggested"] / counts["marks"],
        exact=counts["exact"] / counts["suggested"],
    )


def is_exact_edit(original_text: str, edit: Edit, gold_edits: Iterable[Edit]) -> bool:
    """Return whether `edit` gives the same words as one or all overlapping `gold_edits`."""
    overlapping_edits = [
        gold_edit
        for gold_edit in gold_edits
        if gold_edit[0] <= edit[1] + 1 and gold_edit[1] >= edit[0] - 1
    ]
    overlapping_edits = [gold_edit for gold_edit in overlapping_edits if gold_edit[2] is not None]
    predicted_words = normalize_text(apply_edits(original_text, [edit])).words
    options = [[gold_edit] for gold_edit in overlapping_edits] + [overlapping_edits] * (
        len(overlapping_edits) > 1
    )
    return any(
        normalize_text(apply_edits(original_text, option)).words == predicted_words
        for option in options
    )


def apply_edits(original_text: str, edits: Iterable[Edit]) -> str:
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2], reverse=True):
        # Some corrections insert a word without the spaces that it needs.
        needs_spaces = start == end and replacement and replacement[0].isalnum()
        original_text = (
            original_text[:start]
            + (f" {replacement} " if needs_spaces else replacement or "")
            + original_text[end:]
        )
    return original_text


def load_technical_prose() -> list[str]:
    """Return the code-free paragraphs of Python's language reference, as edited prose."""
    paragraphs = (
        paragraph
        for topic in topics.values()
        for paragraph in inspect.cleandoc(topic).split("\n\n")
    )
    prose_pattern = re.compile(r"[A-Z][A-Za-z ,.;’\n-]{200,}\.")
    return sorted(
        {
            " ".join(paragraph.split())
            for paragraph in paragraphs
            if prose_pattern.fullmatch(paragraph)
        }
    )


def load_band_nine_essays() -> list[str]:
    rows = open_table(get_data_directory() / "ielts" / "scored.csv.gz").rows
    return [row.cells["essay"] for row in rows if float(row.cells["overall"]) == 9]


def _find_edited_indices(text: NormalizedText, edits: Iterable[Edit]) -> set[int]:
    return {index for words, _ in align_edits(text, edits) for index in words}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    corpus = load_corrected_texts(parser.parse_args().validation)
    fully_corrected_texts = [
        (text, edits)
        for text, edits in corpus
        if all(replacement is not None for *_, replacement in edits)
    ]
    clean_corpora = {
        "Python's reference": load_technical_prose(),
        "band 9 IELTS essays": load_band_nine_essays(),
        "corrected learner texts": [
            apply_edits(*corrected_text) for corrected_text in fully_corrected_texts[::3]
        ],
    }
    print(f"{len(corpus)} texts")
    for name, find_edits in (("Traitmark", find_traitmark_edits), ("Harper", find_harper_edits)):
        metrics = compute_mark_metrics(corpus, find_edits([text for text, _ in corpus]))
        print(
            f"{name}: F0.5 {metrics.f05:.3f}, precision {metrics.precision:.3f}, recall "
            f"{metrics.recall:.3f}, with a suggestion {metrics.suggesting:.1%}, exact "
            f"{metrics.exact:.1%}"
        )
        for corpus_name, texts in clean_corpora.items():
            word_count = sum(map(count_words, texts))
            rate = 1000 * sum(map(len, find_edits(texts))) / word_count
            print(f"  {rate:.1f} marks per 1,000 words of {corpus_name} ({word_count:,} words)")


if __name__ == "__main__":
    main()
