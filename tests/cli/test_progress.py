from natvocab.cli.terminal import progress
from natvocab.progress import report


def test_a_long_run_names_its_step_and_counts_its_passes(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)

    with progress.progress_bar() as on_step:
        for step, shares in (("Reading", (0.5, 0.9, 0.1)), ("Writing", (0,))):
            on_step(step)
            for share in shares:
                report(share)

    said = capsys.readouterr().err.splitlines()
    assert said == ["Reading: 50%", "Reading: 90%", "Reading, pass 2: 10%", "Writing: 0%"]
