"""A cache of essay vectors keyed by encoder and text, so that a resumed run skips encoding."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from scorer.encoder.config import EncoderCheckpoint
from scorer.encoder.runtime import open_encoder
from scorer.progress import ProgressCallback, ProgressUpdate, ignore_progress
from scorer.text import normalize_text
from scorer.types import Floats

BATCH_SIZE = 32


def encode_texts(
    checkpoint: EncoderCheckpoint,
    texts: Sequence[str],
    cache_directory: Path,
    progress: ProgressCallback = ignore_progress,
) -> Floats:
    """Return the vectors of `texts`, shape (essays, width), identical to those used in scoring."""
    keys = [hashlib.sha256(text.encode(errors="surrogatepass")).digest() for text in texts]
    cache_directory.mkdir(parents=True, exist_ok=True)
    with closing(
        sqlite3.connect(cache_directory / f"vectors-{checkpoint.fingerprint}.db", timeout=60)
    ) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        cached_keys = {key for (key,) in connection.execute("SELECT key FROM vectors")}
        uncached_entries = [
            key_and_text
            for key_and_text in dict(zip(keys, texts, strict=True)).items()
            if key_and_text[0] not in cached_keys
        ]
        encoder = None
        for start in range(0, len(uncached_entries), BATCH_SIZE):
            encoder = encoder or open_encoder(checkpoint)
            batch = uncached_entries[start : start + BATCH_SIZE]
            outputs = encoder.encode([normalize_text(text) for _, text in batch])
            vectors = [output.vector.tobytes() for output in outputs]
            with connection:
                rows = zip((key for key, _ in batch), vectors, strict=True)
                connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            progress(ProgressUpdate("Encoding essays", start + len(batch), len(uncached_entries)))
        query = "SELECT vector FROM vectors WHERE key = ?"
        blobs = [connection.execute(query, [key]).fetchone()[0] for key in keys]
    return np.array([np.frombuffer(vector, np.float16) for vector in blobs], np.float32)
