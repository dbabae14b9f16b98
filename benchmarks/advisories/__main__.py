"""python -m benchmarks.advisories: writes the files in scorer/advisories/classifiers."""

from benchmarks.advisories.classifiers import fit_classifier, fit_sentence_classifier
from benchmarks.advisories.examples import iter_examples
from benchmarks.advisories.words import fit_pair_embeddings, fit_stem_frequencies

fit_stem_frequencies()
fit_pair_embeddings()
all_examples = list(iter_examples())
segment_examples, answer_examples = (
    [example for classifier_name, example in all_examples if classifier_name == name]
    for name in ("part", "answer")
)
fit_classifier("part", segment_examples)
fit_sentence_classifier(answer_examples, fit_classifier("answer", answer_examples))
