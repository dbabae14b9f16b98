import numpy as np
import pytest
import torch

from scorer.errors import DataError
from scorer.mtaa.torch_heads import MultiTaskHeads
from scorer.progress import ignore_progress
from scorer.recipes import OptimizerConfig
from scorer.training.loop import run_training_loop, sample_batch_indices


class StubTask:
    """A task with constant gradients, so Adam moves each parameter by exactly its learning rate."""

    name, steps = "scripted", 1

    def __init__(self, training_losses, validation_losses):
        self.heads = MultiTaskHeads(1, 1, "none", np.array([[0, 0], [1, 1]], np.float32))
        self.shared_parameter = torch.nn.Parameter(torch.zeros(1))
        self.tracked_parameters = [
            self.shared_parameter,
            *(branch.output.bias for branch in self.heads.branches),
        ]
        self.training_losses, self.validation_losses, self.parameter_history = (
            training_losses,
            iter(validation_losses),
            [],
        )

    def get_parameter_groups(self):
        return [([self.shared_parameter], 1.0)]

    def accumulate_gradients(self, step):
        self.parameter_history.append([value.item() for value in self.tracked_parameters])
        (-sum(self.tracked_parameters)).backward()
        return torch.tensor(self.training_losses[step])

    def compute_validation_losses(self):
        return {"validation": next(self.validation_losses)}


def test_training_loop_dlrd_sets_trait_rates_from_third_epoch():
    task = StubTask([[0.8, 0.5], [0.4, 0.5], [0.4, 0.5], [0.4, 0.5]], [4, 3, 2, 1])
    run_training_loop(
        task,
        OptimizerConfig(hidden=1, epochs=4, batch=1, rate=1, alpha=2, gamma=0.5),
        1,
        ignore_progress,
    )
    expected = [[1, 1, 1], [0.5, 0.5, 0.5], [0.25, 0.25 * 1.6, 0.25 * 0.4]]
    assert np.diff(task.parameter_history, axis=0) == pytest.approx(np.array(expected), abs=1e-5)


def test_training_loop_early_stopping_restores_best_epoch():
    task = StubTask([[1.0, 1.0]] * 9, [5, 3, 4, 4, 0, 0, 0, 0, 0])
    history = run_training_loop(
        task, OptimizerConfig(hidden=1, epochs=9, batch=1, rate=1, patience=2), 1, ignore_progress
    )
    assert history.validation == [5, 3, 4, 4]
    assert task.shared_parameter.item() == pytest.approx(2)


def test_training_loop_nan_loss_raises():
    task = StubTask([[float("nan"), 1.0]], [1])
    with pytest.raises(DataError, match="diverged"):
        run_training_loop(
            task, OptimizerConfig(hidden=1, epochs=1, batch=1, rate=1), 1, ignore_progress
        )


def test_sample_batch_indices_covers_all_rows_before_repeating():
    indices = [index for step in range(5) for index in sample_batch_indices(10, 4, step, seed=1)]
    assert sorted(indices[:10]) == sorted(indices[10:]) == list(range(10))
    assert indices[:10] != indices[10:]
