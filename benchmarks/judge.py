"""The MTAA paper's ChatGPT comparison, on its 30 ELLIPSE test essays, with any chat model.

    python -m benchmarks.judge URL MODEL

Each result is cached under build/judge, so an interrupted run resumes.
"""

import argparse
import hashlib
import os
from collections import Counter
from pathlib import Path

from benchmarks.corpora import get_data_directory, load_ellipse
from scorer.cli.evaluate import API_KEY_VARIABLE
from scorer.evaluation import evaluate
from scorer.evaluation.llm_client import ChatClient
from scorer.evaluation.llm_judge import DEFAULT_SHOTS, LlmJudge, select_examples
from scorer.evaluation.report import format_essay_counts, format_metric
from scorer.results import Essay, Result

CACHE_DIRECTORY = Path("build/judge")
METRIC_NAMES = ("rmse", "pearson", "spearman", "qwk")


def score_with_cache(judge: LlmJudge, essay: Essay) -> Result:
    cache_key = (
        judge.name,
        judge.rubric,
        judge.examples,
        judge.is_constrained,
        judge.max_tokens,
        essay,
    )
    path = CACHE_DIRECTORY / f"{hashlib.sha256(repr(cache_key).encode()).hexdigest()[:16]}.json"
    if path.exists():
        return Result.model_validate_json(path.read_bytes())
    result = judge.score(essay)
    if all(advisory.code != "no_reply" for advisory in result.advisories):
        path.write_text(result.model_dump_json())
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--max-tokens", type=int)
    arguments = parser.parse_args()
    client = ChatClient(arguments.url, arguments.model, os.environ.get(API_KEY_VARIABLE, ""))
    max_tokens = arguments.max_tokens
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)

    ids_path = get_data_directory() / "ellipse" / "llm-subset-ids.csv"
    ids = set(ids_path.read_text().split()[1:])
    test = load_ellipse("test")
    subset = test.take(index for index, essay in enumerate(test.essays) if essay.id in ids)
    for examples in ([], select_examples(load_ellipse("train"), DEFAULT_SHOTS, test.essays)):
        judges = [
            LlmJudge(client, test.rubric, examples, is_constrained, max_tokens)
            for is_constrained in (False, True)
        ]
        # Both judges score each essay in turn, so that a server's prompt cache is reused.
        results_by_essay = [
            [score_with_cache(judge, essay) for judge in judges] for essay in subset.essays
        ]
        for judge, results in zip(judges, zip(*results_by_essay, strict=True), strict=True):
            evaluation = evaluate(subset, results)
            print(
                f"{judge.name}{', constrained' * judge.is_constrained}: "
                f"{format_essay_counts(evaluation)}"
            )
            for name, measure in evaluation.mean.measures.items() if evaluation.mean else ():
                if name in METRIC_NAMES:
                    interval = f"{format_metric(measure.low)} to {format_metric(measure.high)}"
                    print(f"  {name} {format_metric(measure.value)} ({interval})")
            score_counts = Counter(
                tuple(trait.score for trait in result.traits.values())
                for result in results
                if result.traits
            )
            print(
                f"  commonest scores, of {len(score_counts)} sets: {score_counts.most_common(2)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
