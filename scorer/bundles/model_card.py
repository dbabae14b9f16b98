"""Render a bundle's manifest as a Markdown model card."""

from pathlib import Path

from scorer.bundles.manifest import CARD_FILE, MANIFEST_FILE, Manifest

_METRIC_LABELS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "qwk": "QWK",
    "pearson": "Pearson r",
    "coverage": "80% interval holds",
}


def write_manifest(directory: Path, manifest: Manifest) -> None:
    """Write `manifest` and its model card to `directory`, keeping the two consistent."""
    (directory / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1) + "\n")
    (directory / CARD_FILE).write_text(render_model_card(manifest))


def render_model_card(manifest: Manifest) -> str:
    rubric, encoder = manifest.rubric, manifest.encoder
    recipe = f"Recipe `{manifest.recipe['name']}`. {manifest.recipe['description']}"
    if encoder:
        recipe += f" Encoder: `{encoder.name}` at `{encoder.revision}`."
    traits = [
        f"- {trait.label}: {trait.min:g} to {trait.max:g}, in steps of {trait.step:g}"
        for trait in rubric.traits
    ]
    sections = {
        f"# {rubric.label}": [f"{rubric.description} {manifest.summary}".strip()],
        "## Traits": traits,
        "## Agreement": _render_metrics_table(manifest),
        "## Limits": [f"- {note}" for note in manifest.notes],
        "## Training": [recipe, "", *(f"- {source}" for source in manifest.data)],
        "## Terms": [manifest.terms] if manifest.terms else [],
    }
    rendered_sections = (
        f"{title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines
    )
    return "\n\n".join(rendered_sections) + "\n"


def _render_metrics_table(manifest: Manifest) -> list[str]:
    metric_keys = [
        key for key in _METRIC_LABELS if any(key in group.values for group in manifest.metrics)
    ]
    rows = [
        ["Measured on", *(_METRIC_LABELS[key] for key in metric_keys)],
        ["---"] * (len(metric_keys) + 1),
    ]
    for group in manifest.metrics:
        cells = (f"{group.values[key]:.3f}" if key in group.values else "" for key in metric_keys)
        rows.append([group.title, *cells])
    return ["| " + " | ".join(row) + " |" for row in rows]
