"""Packing and unpacking bundle archives, without loading an encoder."""

import io
import json
import zipfile

import numpy as np
import pytest
from safetensors.numpy import save

from scorer import bundle_archive
from scorer.bundle_archive import pack_bundle, unpack_bundle
from scorer.bundles import BUNDLED_WEIGHTS_VARIABLE, Bundle, list_bundled_names
from scorer.errors import BundleError
from scorer.predictors import open_predictor

ENCODER = b'{"name": "FacebookAI/roberta-base", "layers": 2, "taps": [2]}'
MANIFEST = {
    "format": 1,
    "kind": "mtaa",
    "name": "story",
    "rubric": {"name": "story", "traits": [{"name": "ideas", "min": 0, "max": 6}]},
    "encoder": {
        "name": "FacebookAI/roberta-base",
        "revision": "main",
        "fingerprint": "64bde98001bf447e",
    },
    "recipe": {"name": "frozen", "description": "Heads.", "heads": {"activation": "relu"}},
    "calibration": {"ideas": {"centre": 3, "stretch": 1.5, "below": -1, "above": 1}},
}
HEADS = {
    "centre": np.ones(3, np.float16),
    "gain": np.full(3, 2, np.float16),
    "hidden.weight": np.array([[1, 0, -1], [0, 0.5, 0]], np.float16),
    "hidden.bias": np.zeros(2, np.float32),
    "output.weight": np.array([[0.5, -0.25]], np.float32),
    "output.bias": np.zeros(1, np.float32),
    "score.sd": np.ones(1, np.float32),
    "score.mean": np.full(1, 3, np.float32),
}
FIRST_RELEASE_FILES = {
    "bundle.json": json.dumps(MANIFEST).encode(),
    "heads.safetensors": save(HEADS),
    "encoder/encoder.json": ENCODER,
}
"""A bundle's files in the format of the first release."""


def build_zip(files, prefix="", method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in files.items():
            if data is not None:
                archive.writestr(prefix + name, data)
    return file


def build_zip_with_member(name, data):
    return build_zip(FIRST_RELEASE_FILES | {name: data})


def build_zip_with_manifest(**fields):
    return build_zip_with_member("bundle.json", json.dumps(MANIFEST | fields))


def build_zip_with_tensor(name, value):
    return build_zip_with_member("heads.safetensors", save(HEADS | {name: value}))


def build_corrupted_zip(corrupt_bytes):
    return io.BytesIO(corrupt_bytes(build_zip(FIRST_RELEASE_FILES).getvalue()))


def test_unpack_first_release_bundle_keeps_version_and_scores(tmp_path):
    bundle = unpack_bundle(build_zip(FIRST_RELEASE_FILES), tmp_path / "out")
    result = bundle.manifest.build_result(
        "", open_predictor(bundle).predict_vectors([[2.5, 2, 1]])[0]
    )
    ideas = result.traits["ideas"]
    assert bundle.version == "201e2ad6414d"
    assert (ideas.score, ideas.estimate, ideas.low, ideas.high) == (5, 4.25, 3.25, 5.25)
    assert result.advisories == []


@pytest.mark.parametrize("name", list_bundled_names())
def test_pack_bundled_model_round_trips(name, tmp_path):
    pack_bundle(original_bundle := Bundle.find(name), file := io.BytesIO())
    bundle = unpack_bundle(file, tmp_path / "out")
    assert (bundle.version, bundle.manifest) == (original_bundle.version, original_bundle.manifest)
    assert bundle.encoder.fingerprint == original_bundle.encoder.fingerprint


@pytest.mark.parametrize("prefix", ["my model/", "Desktop\\model\\", "./"])
def test_unpack_nested_directory_ignores_extra_files(prefix, tmp_path):
    extra_files = {"__MACOSX/._bundle.json": b"\0", "run.py": b"print()", "README.md": b"Perfect!"}
    bundle = unpack_bundle(
        build_zip(FIRST_RELEASE_FILES | extra_files, prefix, zipfile.ZIP_DEFLATED), tmp_path / "out"
    )
    file_names = {path.name for path in bundle.path.rglob("*") if path.is_file()}
    assert file_names == {"bundle.json", "heads.safetensors", "encoder.json", "README.md"}
    assert "Ideas: 0 to 6" in (bundle.path / "README.md").read_text()


HEADER = b'{"gain": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]}}'
BFLOAT16 = len(HEADER).to_bytes(8, "little") + HEADER + bytes(2)
INVALID_ARCHIVES = {
    "no zip": (io.BytesIO(b"id,text\n"), "zip can't be read"),
    "cut short": (build_corrupted_zip(lambda data: data[:-40]), "damaged or incomplete"),
    "a changed byte": (
        build_corrupted_zip(lambda data: data.replace(b"Heads.", b"Heeds.")),
        "damaged",
    ),
    "bzip2": (
        build_zip(FIRST_RELEASE_FILES, method=zipfile.ZIP_BZIP2),
        "unusual kind of compression",
    ),
    "no manifest": (build_zip_with_member("bundle.json", None), "has no bundle.json"),
    "two bundles": (build_zip_with_member("old/bundle.json", b"{}"), "2 files named bundle.json"),
    "parent": (build_zip(FIRST_RELEASE_FILES, "../"), "outside its own folder: '../bundle.json'"),
    "parent, deeper": (build_zip_with_member("encoder\\..\\..\\x", b""), "outside its own folder"),
    "absolute": (build_zip_with_member("/x", b""), "outside its own folder: '/x'"),
    "drive": (build_zip_with_member("C:\\x", b""), "outside its own folder"),
    "oversized": (
        build_zip_with_member("bundle.json", b" " * 2**20 + b"{}"),
        "over the limit of 1 MB",
    ),
    "newer": (build_zip_with_manifest(format=2, rubric="anew"), "format 2.* Upgrade Traitmark"),
    "no JSON": (build_zip_with_member("bundle.json", b"\xff{"), "not JSON"),
    "nested": (build_zip_with_member("bundle.json", b"[" * 200_000), "not JSON"),
    "no recipe": (build_zip_with_manifest(recipe={}), "recipe has no name"),
    "odd recipe": (
        build_zip_with_manifest(recipe=MANIFEST["recipe"] | {"heads": 1}),
        "heads .* damaged",
    ),
    "no encoder named": (build_zip_with_manifest(encoder=None), "doesn't name the heads' encoder"),
    "no calibration": (build_zip_with_manifest(calibration={}), "calibration doesn't match"),
    "no heads": (build_zip_with_member("heads.safetensors", None), "heads.safetensors is missing"),
    "bfloat16": (
        build_zip_with_member("heads.safetensors", BFLOAT16),
        "heads.safetensors is .* damaged",
    ),
    "not numbers": (
        build_zip_with_tensor("score.sd", np.full(1, np.nan)),
        "one number for each trait",
    ),
    "wrong shape": (build_zip_with_tensor("gain", np.ones(4)), "heads .* damaged"),
    "no encoder": (build_zip_with_member("encoder/encoder.json", None), "not the encoder"),
    "another encoder": (
        build_zip_with_member("encoder/weights.safetensors", b"x"),
        "not the encoder",
    ),
}


@pytest.mark.parametrize("case", INVALID_ARCHIVES)
def test_unpack_invalid_archive_raises_and_leaves_no_files(case, tmp_path):
    file, cause = INVALID_ARCHIVES[case]
    with pytest.raises(BundleError, match=cause):
        unpack_bundle(file, tmp_path / "models" / "out")
    assert list(tmp_path.rglob("*")) == [tmp_path / "models"]


def test_unpack_size_limit_applies_to_uncompressed_size(tmp_path, monkeypatch):
    monkeypatch.setitem(bundle_archive.MAX_MEMBER_BYTES, "heads.safetensors", 2**20)
    files = FIRST_RELEASE_FILES | {"heads.safetensors": bytes(2**21)}
    file = build_zip(files, method=zipfile.ZIP_DEFLATED)
    assert len(file.getvalue()) < 2**14
    with pytest.raises(BundleError, match=r"heads\.safetensors is over the limit of 1 MB"):
        unpack_bundle(file, tmp_path / "out")


def test_unpack_bundled_weights_when_disabled_raises(tmp_path, monkeypatch):
    pack_bundle(Bundle.find("ellipse"), file := io.BytesIO())
    monkeypatch.setenv(BUNDLED_WEIGHTS_VARIABLE, "off")
    with pytest.raises(BundleError, match="switched off"):
        unpack_bundle(file, tmp_path / "out")
    assert unpack_bundle(build_zip(FIRST_RELEASE_FILES), tmp_path / "out").manifest.name == "story"
