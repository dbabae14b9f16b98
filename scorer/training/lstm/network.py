"""The network in torch: a shared embedding, an LSTM for each input, a dense layer, sigmoids."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch.nn.utils.rnn import pad_sequence

from scorer.lstm.numpy_inference import compute_length_feature
from scorer.lstm.tokenizer import PADDING_ID, UNKNOWN_ID, TokenIds
from scorer.recipes import Lstm
from scorer.types import Floats

_KEY_WIDTH = 32


class LstmBranch(nn.Module):
    """The LSTM for one input, pooled by its last state or by attention."""

    def __init__(self, config: Lstm, queries: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(config.embedding, config.units)
        self.has_attention = config.reader == "attention"
        if self.has_attention:
            self.key = nn.Linear(config.units, _KEY_WIDTH)
            self.query = nn.Linear(_KEY_WIDTH, queries, bias=False)
        # Keras initialization: forget gate bias of 1 and orthogonal recurrent weights.
        input_weights, recurrent_weights, bias, second_bias = self.lstm.parameters()
        nn.init.xavier_uniform_(input_weights)
        nn.init.orthogonal_(recurrent_weights)
        nn.init.zeros_(bias).data[config.units : 2 * config.units] = 1
        nn.init.zeros_(second_bias)

    def forward(self, embeddings: Tensor, lengths: Tensor) -> Tensor:
        """Map (tokens, texts, embedding) to (texts, 1 or queries, units), ignoring padding."""
        states = self.lstm(embeddings)[0]
        if not self.has_attention:
            return states[lengths - 1, torch.arange(len(lengths))][:, None].float()
        padding_mask = torch.arange(len(states), device=states.device)[:, None] >= lengths
        logits = self.query(self.key(states).tanh()).float()
        attention = logits.masked_fill(padding_mask[..., None], -math.inf).softmax(dim=0)
        return torch.einsum("wtq,wtu->tqu", attention, states).float()


class LstmNetwork(nn.Module):
    def __init__(self, config: Lstm, vocabulary_size: int, means: Floats) -> None:
        """Initialize the outputs to `means`, the traits' mean scores normalized to 0-1."""
        super().__init__()
        self.config = config
        self.width = config.embedding if config.reader == "bag" else config.units
        self.embedding = nn.Embedding(vocabulary_size, config.embedding, padding_idx=PADDING_ID)
        nn.init.uniform_(self.embedding.weight[PADDING_ID + 1 :], -0.05, 0.05)
        input_count = 1 if config.reference == "none" else 2
        if config.reader != "bag":
            self.essay = LstmBranch(config, queries=len(means))
            self.reference = LstmBranch(config, queries=1) if input_count == 2 else None
        self.dense = nn.Linear(input_count * self.width + config.sees_length, config.hidden)
        self.branches = [nn.Linear(config.hidden, 1) for _ in means]
        self._outputs = nn.ModuleList(self.branches)
        for output, mean in zip(self.branches, means, strict=True):
            nn.init.constant_(output.bias, float(torch.tensor(mean).logit(eps=0.01)))

    def set_frozen_embedding(self, vectors: Floats) -> None:
        """Freeze the embedding at `vectors`, one row per word.

        The unknown token gets a random row.
        """
        table = self.embedding.weight.requires_grad_(False)
        table[UNKNOWN_ID].normal_()
        table[UNKNOWN_ID + 1 :] = torch.from_numpy(vectors)

    def get_shared_parameters(self) -> list[nn.Parameter]:
        """Return the trainable parameters other than the output layers."""
        named_parameters = self.named_parameters()
        return [value for name, value in named_parameters if value.requires_grad and name[0] != "_"]

    def to_arrays(self) -> dict[str, Floats]:
        """Return the weights in `NumpyLstm`'s format, with the output layers concatenated."""
        tensors = {
            name: value for name, value in self.state_dict().items() if not name.startswith("_")
        }
        for parameter_name in ("weight", "bias"):
            tensors[f"output.{parameter_name}"] = torch.cat(
                [branch.get_parameter(parameter_name) for branch in self.branches]
            )
        return {name: value.detach().cpu().numpy() for name, value in tensors.items()}

    def forward(self, essays: Sequence[TokenIds], references: Sequence[TokenIds]) -> Tensor:
        """Return scores normalized to 0-1, shape (essays, traits)."""
        inputs = [self._encode_texts("essay", essays)]
        if self.config.reference != "none":
            inputs.append(self._encode_texts("reference", references))
        inputs = [
            dropout(input_block, self.config.dropout, self.training) for input_block in inputs
        ]
        if self.config.sees_length:
            inputs.append(
                inputs[0].new_tensor(
                    [[[compute_length_feature(ids, self.config)]] for ids in essays]
                )
            )
        features = torch.cat(
            [input_block.expand(-1, inputs[0].shape[1], -1) for input_block in inputs], dim=-1
        )
        # In bf16, the sigmoid's resolution would be a thirtieth of a band.
        with torch.autocast(features.device.type, enabled=False):
            hidden_activations = self.dense(features).relu().expand(-1, len(self.branches), -1)
            outputs = [
                output(hidden_activations[:, index]) for index, output in enumerate(self.branches)
            ]
            return torch.cat(outputs, dim=1).sigmoid()

    def _encode_texts(self, branch: str, texts: Sequence[TokenIds]) -> Tensor:
        """Encode each distinct text once, in batches of similar length.

        An empty text encodes to 0.
        """
        distinct_texts = {ids.tobytes(): ids[: self.config.length] for ids in texts if len(ids)}
        pending_keys = sorted(
            distinct_texts, key=lambda key: len(distinct_texts[key]), reverse=True
        )
        encodings = {b"": self.dense.weight.new_zeros(1, self.width)}
        while pending_keys:
            batch_keys = [
                key
                for key in pending_keys
                if 3 * len(distinct_texts[key]) > len(distinct_texts[pending_keys[0]])
            ]
            encodings |= zip(
                batch_keys,
                self._encode_batch(branch, [distinct_texts[key] for key in batch_keys]),
                strict=True,
            )
            pending_keys = pending_keys[len(batch_keys) :]
        return torch.stack(torch.broadcast_tensors(*(encodings[ids.tobytes()] for ids in texts)))

    def _encode_batch(self, branch: str, texts: Sequence[TokenIds]) -> Tensor:
        device = self.dense.weight.device
        padded_ids = pad_sequence(
            [torch.from_numpy(ids) for ids in texts], padding_value=PADDING_ID
        )
        embeddings = self.embedding(padded_ids.to(device))
        if self.config.reader == "bag":
            return embeddings.sum(dim=0)[:, None] / np.sqrt(self.config.length)
        lengths = torch.tensor([len(ids) for ids in texts], device=device)
        return self.get_submodule(branch)(embeddings, lengths)
