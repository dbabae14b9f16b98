"""Tiny transformer encoders, and synthetic essays whose scores follow a learnable rule."""

import csv
import json
import random

from scorer.rubrics import parse_rubric

RUBRIC = {
    "name": "story",
    "traits": [
        {"name": "ideas", "min": 0, "max": 6, "step": 1},
        {"name": "style", "min": 10, "max": 50, "step": 5},
    ],
}
FILLER_WORDS = ["we", "go", "to", "the", "shop", "and", "it", "is", "a", "day", "they", "like"]
IDEAS_WORDS = ["because", "therefore", "evidence", "reason"]
STYLE_WORDS = ["shimmering", "silent", "golden", "vast"]


def build_rubric():
    return parse_rubric(RUBRIC)


def generate_rows(count, seed=0):
    """Yield `count` table rows, in which each trait's score depends on its keyword count."""
    rng = random.Random(seed)
    for index in range(count):
        ideas_count, style_count = rng.randint(0, 6), rng.randint(0, 8)
        words = rng.choices(IDEAS_WORDS, k=ideas_count) + rng.choices(STYLE_WORDS, k=style_count)
        words += rng.choices(FILLER_WORDS, k=24 - len(words))
        rng.shuffle(words)
        text = " ".join(words[:12]) + ". " + " ".join(words[12:]) + "."
        yield {"id": f"e{index}", "text": text, "ideas": ideas_count, "style": 10 + 5 * style_count}


def write_table(path, table):
    table = list(table)
    with path.open("w", newline="") as file:
        csv_writer = csv.DictWriter(file, list(table[0]))
        csv_writer.writeheader()
        csv_writer.writerows(table)
    return path


def write_corrections(path, count=80):
    """Write a table of texts whose only error is the misspelling "teh"."""
    table = []
    for row in generate_rows(count, seed=5):
        text = row["text"].replace(". ", ". teh ", 1)
        offset = text.index("teh")
        table.append({"text": text, "edits": json.dumps([[offset, offset + 3, "the"]])})
    return write_table(path, table)


def write_encoder(directory, model_type):
    """Save a two-layer model with random weights to `directory`, in Hugging Face Hub layout."""
    import tokenizers
    import torch
    import transformers

    words = [
        "[PAD]",
        "[CLS]",
        "[SEP]",
        "[UNK]",
        ".",
        "teh",
        *FILLER_WORDS,
        *IDEAS_WORDS,
        *STYLE_WORDS,
    ]
    vocabulary = {word: index for index, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)
    deberta_v3_options = {
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
        "position_biased_input": False,
    }
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=66,
        pad_token_id=0,
        **(deberta_v3_options if model_type == "deberta-v2" else {}),
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return directory


def write_recipe(path, extends, encoder, **stages):
    """Write a recipe that overrides the recipe `extends` with the tiny `encoder`."""
    encoder_config = {
        "name": str(encoder),
        "revision": "main",
        "layers": 2,
        "window": 64,
        "taps": [2],
    }
    encoder_config |= stages.pop("spec", {})
    path.write_text(
        json.dumps({"extends": extends, "validation": 0.2, "encoder": encoder_config, **stages})
    )
    return path
