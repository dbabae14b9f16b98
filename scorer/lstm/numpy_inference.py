"""NumPy inference for the LSTM, one text at a time, so that scoring does not need torch.

`scorer.training.lstm.network` is the torch implementation. A test checks that the two agree.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scorer.lstm.tokenizer import TokenIds
from scorer.recipes import Lstm
from scorer.types import Floats


@dataclass(frozen=True)
class NumpyLstm:
    config: Lstm
    weights: Mapping[str, Floats]

    def split_windows(self, ids: TokenIds) -> list[TokenIds]:
        """Split `ids` into equal windows of at most `config.length` tokens."""
        return np.array_split(ids, -(-len(ids) // self.config.length)) if len(ids) else [ids]

    def encode_text(self, branch: str, ids: TokenIds) -> Floats:
        """Return the mean `branch` encoding of the windows of `ids`, shape (1 or traits, width)."""
        return np.mean(
            [self.encode_window(branch, window)[0] for window in self.split_windows(ids)], axis=0
        )

    def encode_window(self, branch: str, ids: TokenIds) -> tuple[Floats, Floats | None]:
        """Return a window's encoding and its attention, shape (traits, tokens), or `None`."""
        weights, embeddings = self.weights, self.weights["embedding.weight"][ids]
        if self.config.reader == "bag":
            return embeddings.sum(axis=0, keepdims=True) / np.sqrt(self.config.length), None
        if not len(ids):
            return np.zeros((1, self.config.units), np.float32), None
        states = self._compute_hidden_states(branch, embeddings)
        if self.config.reader == "last":
            return states[-1:], None
        keys = np.tanh(states @ weights[f"{branch}.key.weight"].T + weights[f"{branch}.key.bias"])
        logits = weights[f"{branch}.query.weight"] @ keys.T
        attention = np.exp(logits - logits.max(axis=1, keepdims=True))
        attention /= attention.sum(axis=1, keepdims=True)
        return attention @ states, attention

    def predict(self, essay: TokenIds, reference: Floats | None) -> Floats:
        """Return each trait's score, normalized to 0-1.

        `reference` is the encoded reference text.
        """
        weights, inputs = self.weights, [self.encode_text("essay", essay)]
        if reference is not None:
            inputs.append(reference)
        if self.config.sees_length:
            inputs.append(np.array([[compute_length_feature(essay, self.config)]], np.float32))
        features = np.hstack(
            [
                input_block.repeat(len(inputs[0]) // len(input_block), axis=0)
                for input_block in inputs
            ]
        )
        hidden_activations = np.maximum(
            features @ weights["dense.weight"].T + weights["dense.bias"], 0
        )
        return _compute_sigmoid(
            (hidden_activations * weights["output.weight"]).sum(axis=1) + weights["output.bias"]
        )

    def _compute_hidden_states(self, branch: str, embeddings: Floats) -> Floats:
        def get_parameter(name: str) -> Floats:
            return self.weights[f"{branch}.lstm.{name}_l0"]

        inputs = (
            embeddings @ get_parameter("weight_ih").T
            + get_parameter("bias_ih")
            + get_parameter("bias_hh")
        )
        recurrent_weights = get_parameter("weight_hh")
        states = np.empty((len(embeddings), self.config.units), np.float32)
        state = cell = np.zeros(self.config.units, np.float32)
        for index, step_input in enumerate(inputs):
            gates = (step_input + recurrent_weights @ state).reshape(4, -1)
            input_gate, forget_gate, _, output_gate = _compute_sigmoid(gates)
            cell = forget_gate * cell + input_gate * np.tanh(gates[2])
            states[index] = state = output_gate * np.tanh(cell)
        return states


def compute_length_feature(ids: TokenIds, config: Lstm) -> float:
    """Return the scaled log length of `ids`: 0 at half a window, capped at one window."""
    return 4 * math.log(2 * min(len(ids) + 1, config.length) / config.length)


def _compute_sigmoid(values: Floats) -> Floats:
    return (0.5 + 0.5 * np.tanh(0.5 * values)).astype(np.float32, copy=False)
