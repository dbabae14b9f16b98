"""Quantize an exported encoder's dense layers to int8, which CPUs run about twice as fast.

A few activation channels are outliers, so each channel gets its own range, calibrated on sample
windows and folded into the weights. The ranges are static, so scores don't depend on the batch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky

from scorer.encoder.openvino_import import openvino
from scorer.encoder.windowing import pad_window
from scorer.types import Floats, Integers

ops = openvino.opset13
MAX_LEVEL = 255
RANGE_MARGIN = 1.5
"""The factor by which each calibrated range is widened."""
SPARSE_MARGIN = 1.3
"""The margin after GELU.

Most channels there are sparse, so each gets at least the 99th percentile range.
"""
GELU_FLOOR = -0.17
MAX_WEIGHT = 127
MAX_PAIR_SUM = 150
"""The limit on the sum of two adjacent weights.

CPUs without VNNI add adjacent products in 16 bits. With this limit only the rare bytes over 218 can
overflow, so int8 accuracy can be tested on any CPU.
"""
DAMPING_RATIO = 0.05
_BLOCK_SIZE = 64
_FP32_SETTINGS = {"ENABLE_CPU_PINNING": False, "INFERENCE_PRECISION_HINT": "f32"}


@dataclass(frozen=True)
class _Grid:
    """Per-channel quantization parameters: a value `x` maps to the byte `(x - low) / step`."""

    low: Floats
    step: Floats

    def quantize_values(self, values: Floats) -> Floats:
        return np.rint((values - self.low) / self.step).clip(0, MAX_LEVEL)


class _Moments:
    """Running first and second moments of one layer's inputs over the sample tokens."""

    def __init__(self, grid: _Grid) -> None:
        self.grid, self._count, width = grid, 0, len(grid.step)
        self._sums = np.zeros((2, width))
        self._products = np.zeros((width, width), np.float32)

    def add_batch(self, values: Floats) -> None:
        quantized_values = self.grid.quantize_values(values)
        self._count += len(values)
        self._sums += [values.sum(axis=0), quantized_values.sum(axis=0)]
        quantized_values -= quantized_values.mean(axis=0)
        self._products += quantized_values.T @ quantized_values

    @property
    def means(self) -> Floats:
        """The per-channel means of the float inputs and of the quantized inputs."""
        return (self._sums / self._count).astype(np.float32)

    @cached_property
    def compensation(self) -> Floats:
        """A matrix whose row i weights the earlier channels' rounding errors for channel i."""
        damping_term = DAMPING_RATIO * self._products.diagonal().mean() + 1e-6
        damped_products = (
            self._products + np.eye(len(self._products), dtype=np.float32) * damping_term
        )
        factor = cholesky(damped_products[::-1, ::-1], lower=True)[::-1, ::-1]
        return np.ascontiguousarray((factor / factor.diagonal()).T)


def quantize_model(model: Any, samples: Sequence[Integers], tap_count: int) -> None:
    """Quantize `model` in place.

    Its first `tap_count` outputs are the transformer's hidden states.
    """
    layers = _find_dense_layers(model, tap_count)
    sources = {_get_input_node(layer).name: _get_input_node(layer) for layer in layers}
    outputs = [result.input_value(0) for result in model.get_results()]
    layer_inputs = [node.output(0) for node in sources.values()]
    activations = list(
        _run_samples(
            openvino.Model(layer_inputs + outputs, model.get_parameters()).clone(), samples
        )
    )

    quantize_nodes, moments = {}, {}
    for index, (name, node) in enumerate(sources.items()):
        extremes = [
            reduce_function(sample_outputs[index], axis=0)
            for sample_outputs in activations
            for reduce_function in (np.min, np.max)
        ]
        moments[name] = _Moments(_calibrate_grid(np.array(extremes), _is_gelu(node)))
        quantize_nodes[name] = _build_quantize_node(node, moments[name].grid)
        for sample_outputs in activations:
            moments[name].add_batch(sample_outputs[index])
    for layer in layers:
        name = _get_input_node(layer).name
        _quantize_layer(layer, quantize_nodes[name], moments[name])
    model.validate_nodes_and_infer_types()
    _correct_output_bias(
        model, samples, [sample_outputs[len(sources) :] for sample_outputs in activations]
    )


def _run_samples(model: Any, samples: Sequence[Integers]) -> Iterator[list[Floats]]:
    """Yield the outputs of `model` for each of `samples`, with one row per token."""
    compiled_model = openvino.Core().compile_model(model, "CPU", _FP32_SETTINGS)
    for ids in samples:
        yield [output[0] for output in compiled_model(pad_window(ids, len(ids))).to_tuple()]


def _correct_output_bias(
    model: Any, samples: Sequence[Integers], float_outputs: Sequence[list[Floats]]
) -> None:
    """Add an offset to each output to cancel the quantization bias, which pooling would keep."""
    pairs = zip(float_outputs, _run_samples(model, samples), strict=True)
    residuals = [
        [(expected - actual)[1:-1] for expected, actual in zip(*pair, strict=True)]
        for pair in pairs
    ]
    for result, output_residuals in zip(
        model.get_results(), zip(*residuals, strict=True), strict=True
    ):
        offset = ops.constant(np.concatenate(output_residuals).mean(axis=0, keepdims=True))
        result.input(0).replace_source_output(ops.add(result.input_value(0), offset).output(0))


def _find_dense_layers(model: Any, tap_count: int) -> list[Any]:
    """Return the layers to quantize.

    The error head is excluded, as are the layers after GELU in the first half of the network:
    quantizing those changed scores more than all others together.
    """
    body = openvino.Model(model.get_results()[:tap_count], model.get_parameters())
    layers = [
        node
        for node in body.get_ordered_ops()
        if node.get_type_name() == "MatMul"
        and _get_constant_operand(node) is not None
        and _get_constant_operand(_get_consumer_node(node)) is not None
    ]
    sparse_layer_names = [layer.name for layer in layers if _is_gelu(_get_input_node(layer))]
    return [
        layer
        for layer in layers
        if layer.name not in sparse_layer_names[: len(sparse_layer_names) // 2]
    ]


def _calibrate_grid(extremes: Floats, is_sparse: bool) -> _Grid:
    low, high = extremes.min(axis=0), extremes.max(axis=0)
    width = high - low
    if is_sparse:
        step = np.maximum(width, np.quantile(width, 0.99)) * SPARSE_MARGIN / MAX_LEVEL
        # Make zero, the most common value, exactly representable.
        return _Grid(np.floor(GELU_FLOOR / step.min()) * step, step)
    width = np.maximum(width, np.median(width)) * RANGE_MARGIN
    return _Grid((low + high - width) / 2, width / MAX_LEVEL)


def _build_quantize_node(source: Any, grid: _Grid) -> Any:
    """Build `grid.quantize_values` from operations that OpenVINO fuses with `source`."""
    scaled_node = ops.multiply(source, _build_row_constant(1 / grid.step))
    start = grid.low / grid.step
    if _is_gelu(source):
        low = np.rint(start[0])
    else:
        scaled_node, low = ops.subtract(scaled_node, _build_row_constant(start)), 0
    limits = map(np.float32, (low, low + MAX_LEVEL, 0, MAX_LEVEL))
    return ops.fake_quantize(scaled_node, *limits, MAX_LEVEL + 1)


def _quantize_layer(layer: Any, quantize_node: Any, moments: _Moments) -> None:
    """Replace the inputs and weights of `layer`, adjusting its bias to preserve the mean output."""
    bias_node, (mean, mean_byte) = _get_consumer_node(layer), moments.means
    weights, bias = (
        _get_constant_operand(layer).astype(np.float32),
        _get_constant_operand(bias_node).ravel(),
    )
    folded_weights = weights * moments.grid.step
    max_pair_sums = np.abs(folded_weights[:, 0::2] + folded_weights[:, 1::2]).max(axis=1)
    scale = np.maximum(
        np.abs(folded_weights).max(axis=1) / MAX_WEIGHT, max_pair_sums / MAX_PAIR_SUM
    )
    scale = scale.clip(min=1e-12).astype(np.float32)[:, None]
    int8_weights = _round_weights(folded_weights / scale, moments.compensation)
    dequantize_node = ops.multiply(ops.convert(ops.constant(int8_weights), "f32"), scale)
    bias = bias + weights @ mean - (int8_weights * scale) @ mean_byte
    layer.input(0).replace_source_output(quantize_node.output(0))
    layer.input(1).replace_source_output(dequantize_node.output(0))
    bias_node.input(1).replace_source_output(_build_row_constant(bias).output(0))


def _round_weights(weights: Floats, compensation: Floats) -> NDArray[np.int8]:
    """Round `weights` one channel at a time, compensating for earlier errors as in GPTQ."""
    rows = np.ascontiguousarray(weights.T, np.float32)
    errors = np.zeros_like(rows)
    for start in range(0, len(rows), _BLOCK_SIZE):
        targets = (
            rows[start : start + _BLOCK_SIZE]
            + compensation[start : start + _BLOCK_SIZE, :start] @ errors[:start]
        )
        for index, target in enumerate(targets, start):
            rounded_row = np.rint(target + compensation[index, start:index] @ errors[start:index])
            errors[index] = rows[index] - rounded_row.clip(-MAX_WEIGHT, MAX_WEIGHT)
    return np.ascontiguousarray(np.rint(rows - errors).T, np.int8)


def _get_input_node(layer: Any) -> Any:
    return layer.input_value(0).get_node()


def _get_consumer_node(layer: Any) -> Any:
    return next(iter(layer.output(0).get_target_inputs())).get_node()


def _is_gelu(node: Any) -> bool:
    return bool(node.get_type_name() == "Gelu")


def _get_constant_operand(node: Any) -> Any:
    """Return the weights of a MatMul `node` or the bias of an Add `node`, otherwise None."""
    if node.get_type_name() not in ("MatMul", "Add"):
        return None
    operand = node.input_value(1).get_node()
    return operand.data if operand.get_type_name() == "Constant" else None


def _build_row_constant(values: NDArray[np.floating]) -> Any:
    return ops.constant(values.astype(np.float32)[None, None])
