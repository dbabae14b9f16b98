"""Every Python name that a release's docs showed can still be imported."""

import pkgutil
import re
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
RELEASED_NAMES = {
    "scorer": "load Essay Reader Model Result ScorerError Model.score Model.stream",
    "scorer.fitting": "fit stack spread Fit.predict",
    "scorer.datasets": "read_dataset",
    "scorer.evaluation": "evaluate html_report",
    "scorer.documents": "Problem Table Owner read_essays read_document read_table read_archive "
    "essay_from_row parse_number owner_hint",
    "scorer.errors": "DocumentError",
    "scorer.comments": "write_feedback",
    "scorer.advisories": "student_advice",
    "scorer.marks": "KINDS",
    "scorer.bundles": "Bundle.find",
    "scorer.lstm.predictor": "LstmPredictor.of LstmPredictor.attention",
    "scorer.recipes": "Lstm",
    "grading.wsgi": "application",
}
DOCS_TEXT = "\n".join(
    path.read_text() for path in [REPOSITORY_ROOT / "README.md", *REPOSITORY_ROOT.glob("docs/*.md")]
)


def find_documented_names():
    names = {
        f"{module}:{name}"
        for module, attribute_names in RELEASED_NAMES.items()
        for name in attribute_names.split()
    }
    for module, imported_names in re.findall(
        r"^from (scorer[\w.]*) import (.+)$", DOCS_TEXT, re.MULTILINE
    ):
        names.update(f"{module}.{name.strip()}" for name in imported_names.split(","))
    return sorted(names | set(re.findall(r"`(scorer(?:\.\w+)+)", DOCS_TEXT)))


@pytest.mark.parametrize("name", find_documented_names())
def test_documented_name_resolves(name):
    assert pkgutil.resolve_name(name) is not None


@pytest.mark.parametrize("module", sorted(set(re.findall(r"-m (benchmarks[\w.]*)", DOCS_TEXT))))
def test_documented_benchmark_is_runnable(module):
    path = REPOSITORY_ROOT / module.replace(".", "/")
    assert (path / "__main__.py").exists() or path.with_suffix(".py").exists()
