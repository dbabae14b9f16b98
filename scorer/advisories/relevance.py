"""The advisory `off_topic`: an essay doesn't answer its prompt, or has an unrelated segment.

Lexical classifiers decide most essays. If the prompt classifier is uncertain, a second classifier
adds features from a small sentence encoder.
"""

from scorer.advisories.classifiers import UNCERTAIN_LOGIT_RANGE, compute_logits
from scorer.advisories.relevance_features import compute_answer_features, find_candidate_segments
from scorer.advisories.sentence_embeddings import SentenceSimilarity
from scorer.advisories.term_statistics import EssayTermStatistics, extract_prompt_features
from scorer.english.prompts import is_open_ended
from scorer.english.quotes import quote_span
from scorer.results import Advisory, Essay
from scorer.text import NormalizedText, count_words


class RelevanceChecker:
    def __init__(self) -> None:
        self._sentence_similarity = SentenceSimilarity()

    def check_essay(self, essay: Essay, text: NormalizedText) -> Advisory | None:
        statistics = EssayTermStatistics(text)
        candidates = () if is_open_ended(essay.prompt) else (essay.prompt, essay.source)
        assignment_texts = [
            candidate for candidate in candidates if extract_prompt_features(candidate)
        ]
        if (
            assignment_texts
            and statistics.stems
            and all(self._is_off_topic(statistics, candidate) for candidate in assignment_texts)
        ):
            target = "the prompt or the passage" if essay.source else "the prompt"
            keywords = ", ".join(statistics.get_keywords(3))
            message = f"It doesn't seem to be about {target}. Its main words are: {keywords}."
            return Advisory(code="off_topic", message=message)
        return self._check_segments(statistics, assignment_texts[0] if assignment_texts else "")

    def _is_off_topic(self, statistics: EssayTermStatistics, prompt: str) -> bool:
        prompt_features = extract_prompt_features(prompt)
        assert prompt_features
        logit = float(
            compute_logits("answer", compute_answer_features(statistics, prompt_features))
        )
        if UNCERTAIN_LOGIT_RANGE[0] < logit < UNCERTAIN_LOGIT_RANGE[1]:
            features = self._sentence_similarity.compute_features(
                statistics.text.clean, prompt, logit
            )
            logit = float(compute_logits("closer", features))
        return logit > 0

    def _check_segments(self, statistics: EssayTermStatistics, prompt: str) -> Advisory | None:
        if not (segments := find_candidate_segments(statistics, extract_prompt_features(prompt))):
            return None
        logits, normalized_text = compute_logits("part", segments.features), statistics.text.clean
        if logits.max() <= 0:
            return None
        start, end = segments.spans[logits.argmax()]
        opening_words = " ".join(normalized_text[start:end].split("\n")[0].split()[:6])
        message = (
            "Part of it seems to be on another subject: "
            f"the {count_words(normalized_text[start:end]):,} "
            f"words from {quote_span(statistics.text, start, start + len(opening_words))} "
            "have little to do with the rest."
        )
        return Advisory(code="off_topic", message=message)
