import numpy as np
import pytest
import torch

from scorer.mtaa.heads import run_heads
from scorer.mtaa.losses import (
    compute_base_learning_rate,
    compute_orthogonality_loss,
    compute_task_weights,
)
from scorer.mtaa.torch_heads import MultiTaskHeads

X_AXIS_VECTORS = torch.tensor([[1.0, 0], [1, 0], [-1, 0], [-1, 0]])
Y_AXIS_VECTORS = torch.tensor([[0.0, 1], [0, -1], [0, 1], [0, -1]])


@pytest.mark.parametrize(
    ("private_vectors", "expected"),
    [
        ([Y_AXIS_VECTORS], 0),
        ([X_AXIS_VECTORS], 4**2),
        ([X_AXIS_VECTORS, Y_AXIS_VECTORS, -X_AXIS_VECTORS], 2 * 4**2),
    ],
)
def test_orthogonality_loss_matches_known_values(private_vectors, expected):
    assert compute_orthogonality_loss(
        X_AXIS_VECTORS, torch.stack(private_vectors, dim=1)
    ) == pytest.approx(expected)


def test_orthogonality_loss_matches_equation_1():
    rng = np.random.default_rng(0)
    shared_vectors, private_vectors = rng.normal(3, 2, (5, 7)), rng.normal(-1, 9, (5, 3, 4))

    def center_and_normalize(rows):
        rows = rows - rows.mean(0)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    norms = [
        np.linalg.norm(
            center_and_normalize(shared_vectors).T
            @ center_and_normalize(private_vectors[:, trait_index])
        )
        for trait_index in range(3)
    ]
    actual = compute_orthogonality_loss(torch.tensor(shared_vectors), torch.tensor(private_vectors))
    assert actual == pytest.approx(sum(norm**2 for norm in norms))


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [(2, [1.6, 0.4]), (-2, [0.4, 1.6]), (0, [1, 1]), (10, [2048 / 1025, 2 / 1025])],
)
def test_task_weights_match_known_values(alpha, expected):
    # The first trait's loss halved and the second's is constant, so r is 2 and 1.
    assert compute_task_weights([[9, 9], [0.8, 0.5], [0.4, 0.5]], alpha) == pytest.approx(expected)


def test_task_weights_before_two_epochs_are_uniform():
    assert compute_task_weights([[0.9, 0.1]], alpha=10) == [1, 1]


def test_base_learning_rate_matches_equation_3():
    assert [compute_base_learning_rate(1e-5, 0.3, epoch) for epoch in range(3)] == pytest.approx(
        [1e-5, 3e-6, 9e-7]
    )
    assert [compute_base_learning_rate(1, 0.5, epoch, step_size=2) for epoch in range(4)] == [
        1,
        1,
        0.5,
        0.5,
    ]


@pytest.mark.parametrize("activation", ["none", "relu"])
def test_run_heads_numpy_matches_torch_layers(activation):
    torch.manual_seed(0)
    heads = MultiTaskHeads(5, 4, activation, np.array([[1, 10], [3, 50]], np.float32))
    vectors = torch.randn(3, 5)
    activation_function = torch.relu if activation == "relu" else torch.nn.Identity()
    layer_outputs = torch.cat(
        [branch.output(activation_function(branch.hidden(vectors))) for branch in heads.branches], 1
    )
    expected = layer_outputs.detach().numpy() * [1, 20] + [2, 30]
    assert run_heads(heads.to_arrays(), activation, vectors.numpy())[2] == pytest.approx(
        expected, 1e-5
    )


def test_losses_missing_score_has_zero_gradient():
    heads = MultiTaskHeads(5, 4, "none", np.array([[1, 1], [3, 3]], np.float32))
    losses, _ = heads.compute_losses(
        torch.randn(2, 5), torch.tensor([[9, torch.nan], [9, torch.nan]])
    )
    losses.sum().backward()
    assert heads.branches[0].hidden.weight.grad.any()
    assert not heads.branches[1].hidden.weight.grad.any()
