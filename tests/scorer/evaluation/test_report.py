import lxml.html

from scorer.evaluation import evaluate, html_report
from scorer.results import Advisory, Result

HTML_INJECTION = '<script src="x">&</script>'


def test_html_report_shows_metrics_and_plot_per_scale(dataset_factory, score_factory):
    evaluation = evaluate(*dataset_factory(*score_factory(200, noise=1)), resamples=50)
    page = lxml.html.fromstring(html_report(evaluation))
    [row] = page.xpath("(//table)[1]//tr[th='Ideas']")
    assert f"{evaluation.traits[0].measures['qwk'].value:.3f}" in row.text_content()
    assert f"Misses {len(evaluation.missed)} of 9 limits" in page.text_content()
    for plot in page.xpath("//figure"):
        counts = [title.text.rpartition(" ")[2] for title in plot.xpath(".//circle/title")]
        assert sum(map(int, counts)) == 200
    assert page.xpath("//figcaption/text()") == ["Ideas", "Word choice", "Overall"]


def test_html_report_is_self_contained_and_escapes_input(
    dataset_factory, score_factory, custom_rubric
):
    y_true, estimates = score_factory(30)
    rubric = custom_rubric.model_copy(deep=True)
    rubric.label = rubric.traits[0].label = HTML_INJECTION
    data, results = dataset_factory(
        y_true, estimates, rubric, g=[HTML_INJECTION] * 30, a=y_true.T[0], b=y_true.T[1]
    )
    results[0] = Result(
        id=HTML_INJECTION,
        model=HTML_INJECTION,
        advisories=[Advisory(code="x", message=HTML_INJECTION)],
    )
    evaluation = evaluate(data, results, groups=["g"], raters={"ideas": ("a", "b")}, resamples=20)
    page = lxml.html.fromstring(
        html_report(evaluation, data=HTML_INJECTION, notes=[HTML_INJECTION])
    )

    assert page.xpath("//script | //link | //*[@src or @href]") == []
    assert page.xpath("//h1")[0].text == f"Evaluation of {HTML_INJECTION}"
    assert {"Groups", "Two raters", "Not scored"} <= set(page.xpath("//h2/text()"))


def test_html_report_one_or_no_scored_essays_renders(dataset_factory):
    data, results = dataset_factory([[3, 3]], [[3, 3]])
    assert "Compared 1 of 1 essays." in html_report(evaluate(data, results))
    empty_report = html_report(evaluate(data, [Result(id="e0", model="m")]))
    assert "Nothing could be compared." in empty_report
    assert "1 could not be scored" in empty_report
