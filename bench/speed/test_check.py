"""The regression check, on made-up timings."""

from contextlib import nullcontext
from math import nan

from bench.speed import check


def test_a_slower_case_is_named_and_a_new_or_briefly_disturbed_one_is_not(monkeypatch, capsys):
    disturbed = iter([2.0] * check.ROUNDS + [1.0] * check.SECOND_OPINION_ROUNDS)
    now = {"same": 1.0, "slower": 1.5, "added": 1.0, "disturbed": None}
    then = dict.fromkeys(now, 1.0) | {"added": nan}

    def stopwatch(root):
        times = now if root == check.ROOT else then
        return nullcontext((list(now), lambda case: times[case] or next(disturbed)))

    monkeypatch.setattr(check, "stopwatch", stopwatch)
    assert check.slower_cases("base") == ["slower"]
    assert capsys.readouterr().out.split()[1::2] == ["1.00", "1.50", "new", "1.00"]
