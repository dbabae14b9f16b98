"""Ablates the OC and DLRD losses on heads over the frozen encoder, without test essays.

The heads are randomly initialized, because a ridge initialization leaves little for either loss to
improve.
"""

from itertools import product

import numpy as np

from benchmarks import corpora
from benchmarks.accuracy.bench import AccuracyHarness, report_metrics
from scorer.evaluation.metrics import compute_mean_agreement
from scorer.recipes import load_recipe

RANDOM_INIT_SETTINGS = {
    "ridge": [],
    "hidden": 8,
    "epochs": 8,
    "patience": 8,
    "rate": 0.002,
    "folds": 3,
}
SEEDS = (0, 1, 2)
OC_WEIGHTS = {"OC off": 0, "OC on": 0.01}
DLRD_ALPHAS = {"DLRD off": 0, "DLRD on": 10, "DLRD reversed": -10}


def run_ablation(harness: AccuracyHarness) -> None:
    train_split, extra_split = corpora.load_ellipse("train"), corpora.load_ellipse("extra")
    for (oc_name, oc_weight), (dlrd_name, alpha) in product(
        OC_WEIGHTS.items(), DLRD_ALPHAS.items()
    ):
        seed_metrics = []
        for seed in SEEDS:
            recipe = load_recipe("frozen")
            assert recipe.heads
            recipe.seed = seed
            recipe.heads = recipe.heads.model_copy(
                update=RANDOM_INIT_SETTINGS | {"oc": oc_weight, "alpha": alpha}
            )
            results = harness.score_dataset(harness.train_bundle(train_split, recipe), extra_split)
            seed_metrics.append(
                compute_mean_agreement(extra_split.rubric, results, extra_split.scores)
            )
        values = {}
        for name in ("rmse", "qwk"):
            seed_values = [metrics[name] for metrics in seed_metrics]
            values |= {name: np.mean(seed_values), f"{name} sd": np.std(seed_values, ddof=1)}
        report_metrics(f"{oc_name}, {dlrd_name}", values)
