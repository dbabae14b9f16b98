"""The training loop: DLRD learning rates, early stopping and checkpoints."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from scorer.errors import DataError
from scorer.mtaa.losses import compute_base_learning_rate, compute_task_weights
from scorer.progress import ProgressCallback, ProgressUpdate
from scorer.recipes import OptimizerConfig

CHECKPOINT_INTERVAL_SECONDS = 60
WARMUP_FRACTION = 0.06


class MultiHeadModel(Protocol):
    @property
    def branches(self) -> Sequence[nn.Module]:
        """The trait-specific layers, one module per trait."""


class TrainingTask(Protocol):
    """A model and its data. Each batch depends only on the step number, so a run can resume."""

    name: str
    steps: int
    """The number of steps per epoch."""

    @property
    def heads(self) -> MultiHeadModel: ...

    def get_parameter_groups(self) -> Iterable[tuple[Sequence[nn.Parameter], float]]:
        """Return the parameter groups other than the heads, with their initial learning rates."""

    def accumulate_gradients(self, step: int) -> Tensor:
        """Accumulate the gradients of the batch for `step`, and return the loss per trait."""

    def compute_validation_losses(self) -> dict[str, float]:
        """Return the validation losses by name. Early stopping monitors their sum."""


@dataclass
class TrainingHistory:
    step: int = 0
    trait_losses: list[list[float]] = field(default_factory=list)
    """Each epoch's mean training loss by trait. The last row grows until its epoch ends."""
    validation: list[float] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        return len(self.validation) - 1 - int(np.argmin(self.validation)) if self.validation else 0


def run_training_loop(
    task: TrainingTask,
    config: OptimizerConfig,
    head_rate: float,
    progress: ProgressCallback,
    checkpoint: Path | None = None,
) -> TrainingHistory:
    branches = [(list(branch.parameters()), head_rate) for branch in task.heads.branches]
    groups = [*branches, *task.get_parameter_groups()]
    optimizer = torch.optim.AdamW(
        [{"params": parameters, "lr": rate} for parameters, rate in groups],
        weight_decay=config.weight_decay,
        fused=True,
    )
    parameters = [parameter for group, _ in groups for parameter in group]
    history, best_parameters = TrainingHistory(), list[Tensor]()
    if checkpoint and checkpoint.exists():
        history, best_parameters = _load_checkpoint(checkpoint, parameters, optimizer)

    total_steps, last_save_time = config.epochs * task.steps, time.monotonic()
    while history.step < total_steps and history.epochs_since_best < (
        config.patience or total_steps
    ):
        epoch, batch_index = divmod(history.step, task.steps)
        if not batch_index:
            history.trait_losses.append([0.0] * len(branches))
        weights = compute_task_weights(history.trait_losses[:-1], config.alpha)
        for index, (group, (_, rate)) in enumerate(
            zip(optimizer.param_groups, groups, strict=True)
        ):
            group["lr"] = compute_base_learning_rate(rate, config.gamma, epoch)
            group["lr"] *= weights[index] if index < len(weights) else 1
            group["lr"] *= (
                _compute_schedule_factor((history.step + 0.5) / total_steps) if config.anneal else 1
            )

        losses = task.accumulate_gradients(history.step).cpu().numpy()
        if not np.isfinite(losses).all():
            raise DataError("Training diverged: the loss is no longer a number. Lower the rate.")
        optimizer.step()
        optimizer.zero_grad()
        history.step += 1
        history.trait_losses[-1] = (history.trait_losses[-1] + losses / task.steps).tolist()

        epoch_losses = {}
        if batch_index + 1 == task.steps:
            with torch.no_grad():
                epoch_losses = task.compute_validation_losses()
            history.validation.append(sum(epoch_losses.values()))
            epoch_losses["training"] = float(np.mean(history.trait_losses[-1]))
            if config.patience and not history.epochs_since_best:
                best_parameters = [parameter.detach().cpu().clone() for parameter in parameters]
        if checkpoint and (
            epoch_losses or time.monotonic() - last_save_time > CHECKPOINT_INTERVAL_SECONDS
        ):
            _save_checkpoint(checkpoint, parameters, optimizer, history, best_parameters)
            last_save_time = time.monotonic()
        progress(ProgressUpdate(task.name, history.step, total_steps, epoch_losses))

    for parameter, value in zip(parameters, best_parameters, strict=False):
        parameter.data.copy_(value)
    return history


def _compute_schedule_factor(progress_fraction: float) -> float:
    return min(progress_fraction / WARMUP_FRACTION, (1 - progress_fraction) / (1 - WARMUP_FRACTION))


def _save_checkpoint(
    path: Path,
    parameters: Sequence[Tensor],
    optimizer: torch.optim.Optimizer,
    history: TrainingHistory,
    best_parameters: Sequence[Tensor],
) -> None:
    tensors = {f"value/{index}": value.detach() for index, value in enumerate(parameters)}
    tensors |= {f"best/{index}": value for index, value in enumerate(best_parameters)}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{name}/{index}": value for name, value in state.items()}
    temporary_path = path.with_suffix(".partial")
    save_file(tensors, temporary_path, {"history": json.dumps(asdict(history))})
    temporary_path.replace(path)


def _load_checkpoint(
    path: Path, parameters: Sequence[Tensor], optimizer: torch.optim.Optimizer
) -> tuple[TrainingHistory, list[Tensor]]:
    state: dict[int, dict[str, Tensor]] = {index: {} for index in range(len(parameters))}
    with safe_open(path, "pt") as file:
        history = TrainingHistory(**json.loads(file.metadata()["history"]))
        for key in file.offset_keys():
            name, index = key.split("/")
            state[int(index)][name] = file.get_tensor(key)
    best_parameters = [tensors.pop("best") for tensors in state.values() if "best" in tensors]
    for parameter, tensors in zip(parameters, state.values(), strict=True):
        parameter.data.copy_(tensors.pop("value"))
    optimizer_state = {index: tensors for index, tensors in state.items() if tensors}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": optimizer_state})
    return history, best_parameters


def sample_batch_indices(row_count: int, batch_size: int, step: int, seed: int) -> list[int]:
    """Return `batch_size` row indices for `step`, from consecutive seeded permutations."""
    positions = range(step * batch_size, (step + 1) * batch_size)
    permutations = {
        cycle: np.random.default_rng([seed, cycle]).permutation(row_count)
        for cycle in {position // row_count for position in positions}
    }
    return [
        int(permutations[position // row_count][position % row_count]) for position in positions
    ]
