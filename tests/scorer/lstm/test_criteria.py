"""The evaluations here are model-written, in the layouts that the corpus uses."""

import pytest

from scorer.data.ielts_criteria import CRITERIA, parse_criteria
from scorer.datasets import read_dataset
from tests.scorer import tiny_models

NAMES = [
    "Task Achievement",
    "Coherence and Cohesion",
    "Lexical Resource (Vocabulary)",
    "Grammatical Range and Accuracy",
]
BANDS = [7, 6.5, 6, 5.5]


def build_evaluation_text(layout):
    sections = (
        layout.format(name=name, band=band) for name, band in zip(NAMES, BANDS, strict=True)
    )
    return "\r\n\r\n".join([*sections, "**Overall Band Score:**\n- Suggested Band Score: 9"])


@pytest.mark.parametrize(
    "layout",
    [
        "**{name}: {band}**\nIt makes 3 points.",
        "## {name}: [Band {band}]",
        "**{name}:** {band}/9",
        "### {name} ({band})",
        "**{name}:**\n- Paragraph 2 wanders.\n- Suggested Band Score ({name}): **{band}**",
        "## {name}:\n- 4 ideas are given.\n**Suggested Band Score:** {band}",
        "**{name}:**\n**{band}**",
    ],
)
def test_parse_criteria_any_layout_returns_four_bands(layout):
    assert parse_criteria(build_evaluation_text(layout)) == dict(zip(CRITERIA, BANDS, strict=True))


@pytest.mark.parametrize("band", ["<4", "Below 4", "4/6", "7.5 - 8.0", "65", "6.25", "good"])
def test_parse_criteria_invalid_band_is_omitted(band):
    assert parse_criteria(build_evaluation_text(f"**{{name}}:** {band}")) == {}


def test_read_dataset_evaluation_text_is_replaced_by_scores(tmp_path):
    rows = [{"essay": "An essay.", "evaluation": build_evaluation_text("{name}: {band}")}]
    data = read_dataset([tiny_models.write_table(tmp_path / "raw.csv", rows)])
    assert (data.rubric.name, data.scores.tolist()) == ("ielts", [BANDS])
    assert "Achievement" not in repr(data.essays) + repr(data.cells)


def test_read_dataset_evaluation_without_bands_is_kept(tmp_path):
    rows = [row | {"evaluation": "formative"} for row in tiny_models.generate_rows(1)]
    data = read_dataset(
        [tiny_models.write_table(tmp_path / "own.csv", rows)], tiny_models.build_rubric()
    )
    assert data.get_column("evaluation") == ["formative"]


def test_read_dataset_ielts_corpus_parses_over_97_percent(data_dir):
    data = read_dataset([data_dir / "ielts" / "chillies.csv.gz"])
    assert (data.scores >= 0).all(axis=1).mean() > 0.97
