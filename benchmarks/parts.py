"""Measure how much body text the part finder drops, and what hiding prose from it gains.

python -m benchmarks.parts [--split train]
"""

import argparse
import csv
import gzip
import json
import textwrap
from collections import Counter
from statistics import fmean

import numpy as np

import scorer
from benchmarks import corpora
from scorer.parts import count_body_words, parse_essay
from scorer.parts.blocks import find_unscored_parts
from scorer.results import Essay

HIDDEN_SAMPLE_SIZE = 100


def report_labeled_words(split: str) -> None:
    """Print how many of the words that PERSUADE's raters labeled as argument are unscored."""
    with gzip.open(corpora.get_data_directory() / "persuade" / f"{split}.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["spans"]]
    word_count, unscored_counts = 0, Counter[str]()
    for row in rows:
        text, parts = row["text"], find_unscored_parts(row["text"], row["prompt"])
        for start, end, *_ in json.loads(row["spans"]):
            word_count += len(text[start:end].split())
            for part in parts:
                unscored_counts[part.kind] += len(
                    text[max(start, part.start) : min(end, part.end)].split()
                )
    print(
        f"PERSUADE, {len(rows):,} essays, {word_count:,} labeled words: unscored {+unscored_counts}"
    )


def report_weak_essays(essays: list[Essay]) -> None:
    """Print every unscored span of `essays`, so that a reader can judge it."""
    spans = [
        (part.kind, essay.text[part.start : part.end])
        for essay in essays
        for part in find_unscored_parts(essay.text, essay.prompt)
    ]
    word_count = sum(len(essay.text.split()) for essay in essays)
    unscored_count = sum(len(span.split()) for _, span in spans)
    print(f"ELLIPSE's weakest {len(essays)}: {unscored_count} of {word_count:,} words unscored")
    for kind, span in spans:
        print(f"  {kind}: {span!r}")


def report_hidden_prose(essays: list[Essay]) -> None:
    """Print the effect of a "References" heading above each essay's last paragraph."""
    texts = [essay.text.strip() for essay in essays if "\n" in essay.text.strip()]
    texts = texts[:HIDDEN_SAMPLE_SIZE]
    modified_texts = ["\nReferences\n".join(text.rsplit("\n", 1)) for text in texts]
    shorter_count = sum(
        count_body_words(modified_text, "") < count_body_words(original_text, "")
        for original_text, modified_text in zip(texts, modified_texts, strict=True)
    )
    estimates = [
        fmean(trait.estimate for trait in result.traits.values())
        for result in scorer.load("ellipse", feedback=False).score([*texts, *modified_texts])
    ]
    gains = np.subtract(*np.split(np.array(estimates), 2)[::-1])
    print(
        f"Last paragraph under 'References', {len(texts)} essays: {shorter_count} count fewer "
        f"words; mean gain {gains.mean():+.3f}, largest {gains.max():+.3f}"
    )


def report_wrapping(essays: list[Essay]) -> None:
    for width in (40, 72):
        equal_count = 0
        for essay in essays:
            lines = (" ".join(line.split()) for line in essay.text.splitlines())
            wrapped_text = "\n\n".join(
                textwrap.fill(line, width, break_long_words=False) for line in lines if line
            )
            equal_count += parse_essay(Essay(wrapped_text)).clean == parse_essay(essay).clean
        print(f"Wrapped at {width} columns: {equal_count} of {len(essays)} read as typed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    split = parser.parse_args().split
    dataset = corpora.load_ellipse(split)
    weakest_essays = [
        dataset.essays[index]
        for index in np.argsort(dataset.scores.mean(axis=1))[: len(dataset) // 3]
    ]
    report_labeled_words(split)
    report_weak_essays(weakest_essays)
    report_wrapping(list(dataset.essays))
    report_hidden_prose(list(dataset.essays))


if __name__ == "__main__":
    main()
