from ccicl_core.terminal import progress


def test_off_a_terminal_a_count_is_not_printed_twice(monkeypatch, capsys):
    monkeypatch.setattr("ccicl_core.terminal.LINE_SECONDS", 1e-9)
    with progress("Steps trained", 3) as advance:
        for steps in (0, 1, 0, 0, 2):
            advance(steps)
    lines = [line.partition(",")[0] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["  Steps trained: 1 of 3", "  Steps trained: 3 of 3"]
