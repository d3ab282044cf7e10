"""What an evaluation found, in sentences for a reader who knows the business and no statistics."""

from collections.abc import Iterator

import pandas as pd

from fastcs.analysis.drift import LARGE
from fastcs.analysis.evaluation.bootstrap import BASELINE, CONSTANT, COST_BLIND, MODEL
from fastcs.analysis.evaluation.measures import Measures
from fastcs.core.wording import for_caller
from fastcs.report.text import counted, money, percent, quoted, shorten

_MOST_NAMED = 4


def rival(measures: Measures) -> str:
    """What the gain is measured against."""
    if measures.n_baseline is not None:
        return "the baseline"
    return f"always answering {quoted(measures.name(measures.constant))}"


def headline(measures: Measures) -> tuple[str, str]:
    """The gain in a few words, and how sure it is."""
    (gain, low, high), unit = measures.gain, measures.wording.unit
    scale = abs(gain) or None
    words = f"{money(abs(gain), unit)} {'less' if gain >= 0 else 'more'} per row"
    title = f"The model costs {words} than" if gain else "The model costs the same as"
    sure = (
        f"With 95% confidence, the gain is {money(low, unit, scale)} to {money(high, unit, scale)}"
    )
    return f"{title} {rival(measures)}", "" if pd.isna(low) else f"{sure} per row."


def findings(measures: Measures) -> list[str]:
    summary, unit = measures.summary, measures.wording.unit
    totals, has_baseline = summary["total_cost"], measures.n_baseline is not None
    other = totals[BASELINE if has_baseline else CONSTANT]
    if (saved := other - totals[MODEL]) <= 1e-9 * abs(other):
        sentences = [f"The model does not pay here: {rival(measures)} costs no more."]
    else:
        share = f" ({percent(saved / other)})" if has_baseline and other > 0 else ""
        doubt = "" if measures.gain["low"] > 0 else ", but that may be chance"
        amount = f"{money(saved, unit)}{share}"
        sentences = [f"On these rows the model saves {amount} against {rival(measures)}{doubt}."]
    if has_baseline and totals[CONSTANT] < min(totals[MODEL], other):
        always = quoted(measures.name(measures.constant))
        sentences.append(f"Always answering {always} would cost less than either.")
    if gain := totals[COST_BLIND] - totals[MODEL]:
        side = "more" if gain > 0 else "less"
        sentences.append(f"Taking the likeliest class would cost {money(abs(gain), unit)} {side}.")
    for name, curve in measures.curves.items():
        n_wanted = curve["rows"][curve["wanted"]].max()
        if n_wanted > measures.limits.get(name, n_wanted):
            sentences.append(
                f"{quoted(measures.name(name))} is limited to "
                f"{counted(measures.limits[name], 'row')}, and would be the cheapest decision for "
                f"{n_wanted:,}."
            )
    return [*sentences, *_of_segments(measures), *_of_shares(measures), *_of_drift(measures)]


def caveats(measures: Measures) -> list[str]:
    sentences = []
    if not measures.has_savings:
        sentences.append(
            "The best constant answer costs nothing or earns money, so savings are given as an "
            "amount per row, and not as a share."
        )
    if measures.limits.get(measures.constant, measures.n_rows) < measures.n_rows:
        sentences.append("The capacity allows no constant answer, so this one would break it.")
    for who, counts in (("model", measures.n_decided), ("baseline", measures.n_baseline or {})):
        sentences += [
            f"The {who} gives {quoted(measures.name(name))} to {counted(counts[name], 'row')}, "
            f"beyond the capacity of {most:,}."
            for name, most in measures.limits.items()
            if counts.get(name, 0) > most
        ]
    if measures.allows_for_noise:
        sentences.append(
            "The model allows for wrong labels, but these figures take the labels as true. Where "
            "they are wrong, it is charged for being right, and looks too sure of itself. "
            + for_caller(python="plan_checks", command="fastcs audit --plan")
            + " picks rows to check, which give the cost on the true labels."
        )
    return sentences


def _of_segments(measures: Measures) -> Iterator[str]:
    if (segments := measures.segments) is None:
        return
    n_better, losing = (segments["gain"] > 0).sum(), segments.index[segments["gain_high"] < 0]
    sentence = (
        f"By {shorten(segments.index.name, 30)}, it costs less than {rival(measures)} in "
        f"{n_better:,} of {len(segments):,}."
    )
    yield f"{sentence} It surely costs more in {_named(losing)}." if len(losing) else sentence


def _of_shares(measures: Measures) -> Iterator[str]:
    shares, segments = measures.shares, measures.segments
    off = [
        f"The model expects {percent(row.predicted)} of the rows to be {quoted(row.Index)}, but "
        f"{percent(row.observed)} are."
        for row in shares[shares["is_off"]].itertuples()
    ][:_MOST_NAMED]
    if segments is not None and len(stale := segments[segments["is_off"]]):
        worst = stale.iloc[(stale["predicted"] - stale["observed"]).abs().argmax()]
        others = f" It is off in {_named(stale.index.drop(worst.name))} too." * (len(stale) > 1)
        off.append(
            f"In {shorten(segments.index.name, 30)} {shorten(worst.name, 30)}, it expects "
            f"{percent(worst['predicted'])} to be {quoted(shares.index[0])}, but "
            f"{percent(worst['observed'])} are.{others}"
        )
    if off:
        tool = for_caller(python="Policy.recalibrate", command="fastcs recalibrate")
        unless = "Unless wrong labels explain that, " if measures.allows_for_noise else ""
        remedy = (
            f"{unless}{'decisions' if unless else 'Decisions'} on such probabilities lose money"
        )
        yield f"{' '.join(off)} {remedy}: {tool} corrects them on recent rows, with no new fit."


def _of_drift(measures: Measures) -> Iterator[str]:
    if measures.drift is None:
        return
    psi = measures.drift["psi"].sort_values(ascending=False, kind="stable")
    if len(moved := psi.index[psi > LARGE]):
        yield f"These rows differ greatly from the earlier ones in {_named(moved)}."
    else:
        yield "These rows differ greatly from the earlier ones in no column."


def _named(names: pd.Index) -> str:
    shown = [shorten(name, 30) for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        shown.append(f"{len(names) - _MOST_NAMED:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
