import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from scorer.mtaa.heads import run_heads
from scorer.mtaa.torch_heads import MultiTaskHeads
from scorer.training.ridge_initialization import fit_ridge

SPLIT = np.arange(30), np.arange(30, 50)


@pytest.mark.parametrize("width", [5, 80])
def test_fit_ridge_single_penalty_matches_sklearn(width):
    rng = np.random.default_rng(0)
    x, y = rng.normal(2, 1, (50, width)).astype("f"), rng.normal(3, 1, (50, 3)).astype("f")
    y[::4, 1] = np.nan
    weights, intercepts = fit_ridge(torch.tensor(x), torch.tensor(y), SPLIT, [2])
    for trait_index in range(3):
        labeled_indices = np.flatnonzero(~np.isnan(y[:30, trait_index]))
        expected = Ridge(alpha=2 * x[labeled_indices].var(0).sum()).fit(
            x[labeled_indices], y[labeled_indices, trait_index]
        )
        assert weights[:, trait_index].numpy() == pytest.approx(expected.coef_, abs=1e-4)
        assert intercepts[trait_index] == pytest.approx(expected.intercept_, abs=1e-3)


def test_fit_ridge_fits_shared_component_and_shrinks_noise():
    torch.manual_seed(0)
    x, noise = torch.randn(400, 40), torch.randn(400)
    y = torch.stack([5 * x[:, 0] + noise, 5 * x[:, 0] - noise], 1)
    weights, _ = fit_ridge(x, y, (np.arange(100), np.arange(100, 400)), [1e-3, 1e3])
    assert weights[0].numpy() == pytest.approx([5, 5], abs=0.3)
    assert weights[1:].abs().max() < 0.02


@pytest.mark.parametrize("activation", ["none", "relu"])
def test_heads_linear_initialization_reproduces_linear_model(activation):
    heads = MultiTaskHeads(5, 4, activation, np.array([[-1, -1], [1, 1]], np.float32))
    weights, intercepts, x = torch.randn(5, 2), torch.randn(2), torch.randn(9, 5)
    heads.initialize_from_linear(weights, intercepts)
    y_pred = run_heads(heads.to_arrays(), activation, x.numpy())[2]
    assert y_pred == pytest.approx((x @ weights + intercepts).numpy(), abs=1e-5)
