"""The shared encoder: one pass over an essay gives its pooled vector and its error tags."""

from scorer.encoder.config import EncoderConfig

__all__ = ["EncoderConfig"]
