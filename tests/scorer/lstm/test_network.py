import numpy as np
import pytest
import torch

from scorer.lstm.numpy_inference import NumpyLstm
from scorer.recipes import load_recipe
from scorer.training.lstm.network import LstmNetwork

MEANS = np.array([0.4, 0.5, 0.6, 0.7], np.float32)


def test_network_paper_recipe_has_expected_shapes():
    config = load_recipe("lstm-paper").lstm
    shapes = {
        name: value.shape
        for name, value in LstmNetwork(config, config.vocabulary, MEANS).to_arrays().items()
    }
    assert {name: shape for name, shape in shapes.items() if "bias" not in name} == {
        "embedding.weight": (10_000, 100),
        "essay.lstm.weight_ih_l0": (4 * 128, 100),
        "essay.lstm.weight_hh_l0": (4 * 128, 128),
        "reference.lstm.weight_ih_l0": (4 * 128, 100),
        "reference.lstm.weight_hh_l0": (4 * 128, 128),
        "dense.weight": (64, 2 * 128),
        "output.weight": (4, 64),
    }


@pytest.mark.parametrize("reader", ["last", "attention", "bag"])
@pytest.mark.parametrize(("reference", "sees_length"), [("best", True), ("none", False)])
def test_numpy_inference_matches_padded_torch_batch(reader, reference, sees_length):
    overrides = {"reader": reader, "reference": reference, "sees_length": sees_length}
    config = load_recipe("lstm-paper").lstm.model_copy(
        update=overrides | {"units": 6, "length": 40}
    )
    torch.manual_seed(0)
    network = LstmNetwork(config, 30, MEANS).eval().requires_grad_(False)
    for parameter in network.parameters():
        parameter.normal_(0, 0.2)
    network.embedding.weight[0] = 0
    rng = np.random.default_rng(0)
    essays = [rng.integers(1, 30, size) for size in (40, 3, 17, 25)]
    references = [essays[0], essays[0], essays[1], essays[1][:0]]

    numpy_network = NumpyLstm(config, network.to_arrays())
    numpy_predictions = [
        numpy_network.predict(
            essay, None if reference == "none" else numpy_network.encode_text("reference", ids)
        )
        for essay, ids in zip(essays, references, strict=True)
    ]
    assert np.ptp(numpy_predictions, axis=0).min() > 1e-3
    np.testing.assert_allclose(numpy_predictions, network(essays, references), atol=1e-5)
