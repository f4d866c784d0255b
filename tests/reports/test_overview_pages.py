from playwright.sync_api import expect

from reports.html import write_experiment, write_history, write_sweep
from tests.reports.samples import HOSTILE, PASSES_IN_TEN, agent_trials, judged_across_clis, result_of, sweep_of


def hostile_result():
    return result_of(agent_trials({"a": {"x": 1}, HOSTILE: {"x": 9}}, model=HOSTILE), id="odd", name=HOSTILE)


def test_a_sweep_flags_cross_cli_rows_and_links_to_each_report(tmp_path, visit):
    trials = agent_trials()
    skill, odd = result_of(trials, id="first", simulated=True), hostile_result()
    sweep = sweep_of([skill, judged_across_clis()[0], odd, result_of([], arms=["a", "b"])], ["Their CLIs differ"])
    sweep.jobs[2].overrides = [HOSTILE]
    write_experiment(skill, trials, tmp_path / "experiments/first")
    write_sweep(sweep, tmp_path / "sweeps/one")

    page = visit(tmp_path / "sweeps/one/report.html")
    expect(page.locator(".banner strong")).to_have_text(["Simulated.", "Confounded.", "Incomplete."])
    expect(page.locator("#effect-charts .point")).to_have_count(3)
    expect(page.locator("#effect-charts")).to_contain_text('<a href="https://example.invalid">')
    assert page.locator("img, svg a, a[href^=http]").count() == 0
    expect(page.locator("#list-rows tr", has_text="cross-CLI")).to_contain_text("lever=cli")
    page.get_by_role("link", name="lever=skill").first.click()
    expect(page.locator("footer")).to_contain_text("Experiment first")


def test_the_history_shows_a_skill_that_stopped_helping_and_filters(tmp_path, visit):
    no_gain = dict.fromkeys(PASSES_IN_TEN, PASSES_IN_TEN["careful"])
    runs = [(3, no_gain, "large"), (1, PASSES_IN_TEN, "small"), (2, PASSES_IN_TEN, "small")]
    results = [
        result_of(agent_trials(passes, model=model), id=f"run-{day}", started_at=f"2026-04-0{day}T12:00:00+00:00")
        for day, passes, model in runs
    ]
    write_history([*results, hostile_result()], tmp_path / "history.html", {HOSTILE: ["Its CLIs differ"]})

    page = visit(tmp_path / "history.html")
    trend, rows = page.locator("#trend-chart"), page.locator("#list-rows tr")
    assert [round(effect) for effect in trend.evaluate("chart => chart.data[0].y")] == [40, 40, 0]
    expect(trend.locator(".annotation")).to_have_text(["claude · small", "claude · large"])
    expect(page.locator("#spec-confounds")).to_be_hidden()
    expect(rows).to_contain_text(["run-3", "run-2", "run-1", "not comparable over time"])

    page.locator("#spec-choice").select_option(index=1)
    expect(page.locator("#spec-confounds")).to_contain_text("Its CLIs differ.")
    expect(trend.locator(".annotation")).to_contain_text("<img src=x")
    assert page.locator("img, svg a, a[href^=http]").count() == 0

    page.get_by_label("Verdict").select_option("better")
    expect(rows).to_have_count(3)
    page.get_by_label("Filter experiments").fill("small run-2")
    expect(rows.get_by_role("link")).to_have_attribute("href", "experiments/run-2/report.html")
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("document.documentElement.scrollWidth === 360")


def test_an_empty_history_says_how_to_begin(tmp_path, visit):
    write_history([], tmp_path / "history.html", {})
    expect(visit(tmp_path / "history.html").locator("main")).to_contain_text("No experiment has run here yet.")
