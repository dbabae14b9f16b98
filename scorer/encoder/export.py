"""Export the torch network for OpenVINO, once for each encoder, into a cache."""

import os
import subprocess
import sys
import tempfile
import warnings
import zlib
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from filelock import FileLock
lazy import torch

from scorer.encoder.config import EncoderCheckpoint
from scorer.encoder.openvino_import import openvino
from scorer.encoder.windowing import WindowSplitter, pad_window
from scorer.errors import BundleError
from scorer.text import normalize_text
from scorer.types import Integers
lazy from scorer.encoder.network import (
    EncoderNetwork,
    load_tokenizer_json,
    suppress_transformers_logging,
)
lazy from scorer.encoder.quantization import quantize_model

EXPORT_VERSION = 6
"""Increment when the exported files change, to invalidate cached exports."""
TOKENIZER_FILE = "tokenizer.json"
FLOAT_MODEL_FILE = "float.xml"
INT8_MODEL_FILE = "int8.xml"
PROBE_FILE = "probe.npz"
"""A sample window and its torch outputs, to validate int8 on the CPU that runs it."""
MIN_INT8_TOKENS = 224
"""The minimum window length at which int8 rounding errors average out in mean pooling."""

_SAMPLES_PATH = Path(__file__).with_name("samples.txt")
"""Model-written calibration essays of varied genres and levels, separated by blank lines."""
_BUNDLE_ERROR_STATUS = 3
"""The exit status of an export subprocess that wrote a `BundleError` message to stdout."""


def get_cache_directory() -> Path:
    return Path(os.environ.get("TRAITMARK_CACHE") or "~/.cache/traitmark").expanduser()


def get_or_create_export(checkpoint: EncoderCheckpoint, int8: bool) -> Path:
    """Return the cache directory of the export of `checkpoint`, creating it if needed."""
    release = openvino.__version__.split("-")[0]
    detector_checksum = (
        zlib.crc32(checkpoint.detector_path.read_bytes())
        if checkpoint.detector_path.exists()
        else 0
    )
    precision = "int8" if int8 else "float"
    target = (
        get_cache_directory() / f"{checkpoint.fingerprint}-{detector_checksum:x}"
        f"-{EXPORT_VERSION}-{precision}-openvino-{release}"
    )
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.parent / "export.lock"):
            if not target.exists():
                with tempfile.TemporaryDirectory(dir=target.parent) as temporary_directory:
                    _export_in_subprocess(checkpoint, Path(temporary_directory, "export"), int8)
                    Path(temporary_directory, "export").rename(target)
    return target


def _export_in_subprocess(checkpoint: EncoderCheckpoint, target: Path, int8: bool) -> None:
    """Run `_write_export` in a subprocess, because importing torch permanently uses memory."""
    command = [sys.executable, "-P", "-m", __name__, str(checkpoint.path), str(target), str(int8)]
    process = subprocess.run(command, stdout=subprocess.PIPE)
    if process.returncode == _BUNDLE_ERROR_STATUS:
        raise BundleError(process.stdout.decode(errors="replace"))
    if process.returncode:
        raise BundleError(f"Preparing the encoder stopped with status {process.returncode}.")


def _write_export(checkpoint: EncoderCheckpoint, target: Path, int8: bool) -> None:
    config = checkpoint.spec
    print(f"Preparing the encoder {config.name}. This happens once.", file=sys.stderr)
    target.mkdir()
    tokenizer = load_tokenizer_json(config)
    (target / TOKENIZER_FILE).write_text(tokenizer)
    network = EncoderNetwork.load(checkpoint)
    # The example is padded, because transformers optimizes away an all-ones mask.
    example = tuple(map(torch.from_numpy, pad_window(np.full(9, 5), config.window)))
    dynamic_length = {1: torch.export.Dim.AUTO}
    with warnings.catch_warnings(action="ignore"), suppress_transformers_logging():
        program = torch.export.export(network, example, dynamic_shapes=[dynamic_length] * 2)
        model = openvino.convert_model(program, input=[[1, -1]] * 2)
    # Each process would convert fp16 weights into a second, fp32 copy.
    openvino.save_model(model, target / FLOAT_MODEL_FILE, compress_to_fp16=False)
    if not int8:
        return

    probe, *samples = _build_calibration_samples(
        WindowSplitter(tokenizer, config.window), config.window
    )
    vectors = network(*map(torch.from_numpy, pad_window(probe, config.window)))[
        len(config.taps) - 1
    ][0]
    np.savez(target / PROBE_FILE, ids=probe, vectors=vectors.numpy())
    model = openvino.Core().read_model(target / FLOAT_MODEL_FILE)
    quantize_model(model, samples, len(config.taps))
    openvino.save_model(model, target / INT8_MODEL_FILE, compress_to_fp16=False)


def _build_calibration_samples(splitter: WindowSplitter, size: int) -> list[Integers]:
    """Return full-length windows across the sample essays, then each essay's own windows.

    Some channels grow with token position, so ranges from short windows alone would clip.
    """
    essays = _SAMPLES_PATH.read_text().split("\n\n")
    essay_windows = [
        window.ids for essay in essays for window in splitter.split(normalize_text(essay))
    ]
    tokens, capacity = np.concatenate([ids[1:-1] for ids in essay_windows]), size - 2
    starts = range(0, len(tokens), capacity // 2)
    full_windows = [
        np.r_[essay_windows[0][0], np.roll(tokens, -start)[:capacity], essay_windows[0][-1]]
        for start in starts
    ]
    return full_windows + essay_windows


if __name__ == "__main__":
    source, destination = map(Path, sys.argv[1:3])
    try:
        with redirect_stdout(sys.stderr):
            _write_export(EncoderCheckpoint(source), destination, sys.argv[3] == "True")
    except BundleError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(_BUNDLE_ERROR_STATUS)
