"""The paper's encoder in stock transformers, and the essays that both encoders are timed on."""

from dataclasses import replace
from functools import cache

from transformers import DebertaV2Config, DebertaV2Model

from benchmarks import corpora
from benchmarks.rated_essays import PROMPTS
from scorer import Essay

MAX_LENGTH = 512
DEBERTA_V3_BASE = {
    "vocab_size": 128_100,
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "relative_attention": True,
    "position_buckets": 256,
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
}


def build_deberta() -> DebertaV2Model:
    """Use random weights, which take the same time as trained weights."""
    return DebertaV2Model(DebertaV2Config(**DEBERTA_V3_BASE)).eval().requires_grad_(False)


@cache
def load_essays() -> list[Essay]:
    """Return ELLIPSE's extra essays, each with a model-written prompt for its topic."""
    extra_essays = corpora.load_ellipse("extra").essays
    return [
        replace(essay, prompt=PROMPTS["ellipse"].get(essay.prompt, essay.prompt))
        for essay in extra_essays
    ]
