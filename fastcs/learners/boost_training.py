"""A booster's training: a given number of rounds, or as many as held-out folds call for."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.boost.binning import BinnedTable, bin_table
from fastcs.kernels.boost.ensemble import Ensemble, weighted_sum
from fastcs.kernels.boost.fitting import Booster, count_stripes
from fastcs.kernels.boost.workspace import BoostRows, BoostSettings, allocate
from fastcs.kernels.common.arrays import Floats, Singles
from fastcs.kernels.common.threads import Threads
from fastcs.learners.presorted import sorted_columns, source_matrix
from fastcs.learners.progress import report_progress

MAX_AUTO_ROUNDS = 3_000
_PATIENCE = 1.2  # rounds × learning rate that may pass without a better loss, beside a share:
_PATIENCE_SHARE = 0.1
_LEAST_STRIDE = 4  # rounds between two looks at the loss
_LEAST_PROGRESS = 5e-4  # the share of the loss that rounds × learning rate of 1 must remove
_LOW_LOSS = 0.1  # of what has been removed: a lower loss counts as that much
_LEAST_L2_SHARE = 0.05
_SMALL_TABLE = 30_000  # rows, up to which random cuts are tried too
_STRONG_SIGNAL = 0.25  # the share of the loss that is explained
_SHARES = 0, 0.25, 0.5, 0.75, 1  # that such trees may have in the model
_FAR_WORSE = 1.5  # times the loss: they would then add many trees for next to nothing
_BINS_PER_REPORT = 10**8

Schedule: TypeAlias = list[tuple[int, float]]  # so many rounds at this l2, and then the next


def binned_table(
    table: EncodedTable, n_categories: list[int], max_bins: int, threads: Threads
) -> BinnedTable:
    """Kept for as long as ``table``: a study fits a fold's rows again at each level of noise."""
    if (binned := table.memo.get(key := (*n_categories, max_bins))) is None:
        # A sort with row numbers is worth its memory only if other subsets of the rows share it.
        presorted = sorted_columns(table) if len(table) < len(table.source) else None
        settings = n_categories, max_bins, presorted, threads.map
        for other in list(table.memo)[:-1]:  # a fit uses two settings
            table.memo.pop(other, None)
        binned = table.memo[key] = bin_table(source_matrix(table), table.rows, *settings)
    return binned


class Trained(NamedTuple):
    ensemble: Ensemble
    gains: Floats  # by column
    held_out: Singles | None  # (scores, rows) from the folds that did not learn each row


class Trainer(NamedTuple):
    sample: BoostRows
    settings: BoostSettings
    n_classes: int
    seed: int
    threads: Threads
    relaxes_l2: bool  # as the loss falls: Hessians fall with it, and l2 would drown them

    def train(self, schedule: Schedule) -> Trained:
        """On all rows."""
        booster = Booster(self.sample, self.n_classes, self.seed)
        n_stripes = count_stripes(self.sample, self.threads.count)
        stripes = allocate(self.sample, len(booster.scores), self.settings, n_stripes)
        stride = 1 + _BINS_PER_REPORT // (booster.scores.size * len(self.sample.directions))
        n_rounds = sum(count for count, _ in schedule)
        for count, l2 in schedule:
            for start in range(0, count, stride):
                stripes[0].settings["l2"] = l2
                booster.boost(min(stride, count - start), stripes, self.threads)
                report_progress("Boosting", booster.n_rounds, n_rounds)
        return Trained(booster.ensemble(), booster.gains, None)

    def train_by_folds(self, binned: Callable[[int], BinnedTable]) -> Trained:
        """Choose the rounds on the sample's folds, then train on all rows.

        A small table pins no cut down, and trees with random cuts often do better there. So both
        kinds are tried, and the model is the mixture of the two that the folds prefer. ``binned``
        gives the table with at most so many bins.
        """
        schedule, held_out, explained = self._choose_rounds(MAX_AUTO_ROUNDS)
        if len(self.sample.labels) > _SMALL_TABLE:
            return self.train(schedule)._replace(held_out=held_out)
        smooth = self._with_random_cuts(binned, explained)
        # Where they are far slower to learn than the others, they are of little use.
        most = 2 * sum(n for n, _ in schedule) + 100
        smooth_schedule, smooth_scores, _ = smooth._choose_rounds(min(most, MAX_AUTO_ROUNDS))
        mixtures = {share: (1 - share) * held_out + share * smooth_scores for share in _SHARES}
        losses = {share: mean_loss(scores, self.sample) for share, scores in mixtures.items()}
        share = 0 if losses[1] > _FAR_WORSE * losses[0] else min(losses, key=losses.__getitem__)
        plans = (1 - share, self, schedule), (share, smooth, smooth_schedule)
        shares = [part for part, _, _ in plans if part]
        members = [trainer.train(rounds) for part, trainer, rounds in plans if part]
        ensemble = weighted_sum([member.ensemble for member in members], shares)
        gains = np.average([member.gains for member in members], axis=0, weights=shares)
        return Trained(ensemble, gains, mixtures[share])

    def _with_random_cuts(
        self, binned: Callable[[int], BinnedTable], explained: float
    ) -> "Trainer":
        """Such trees need no fine bins. They learn less at a time, so the more of the loss the
        others have ``explained``, the larger they are and the longer their steps."""
        n_rows, usual = len(self.sample.labels), self.settings
        strength = min(explained / _STRONG_SIGNAL, 1)
        settings = usual._replace(
            random_cuts=True,
            learning_rate=min(usual.learning_rate * (1 + strength), 1),
            max_leaves=min(usual.max_leaves, max(int(strength * n_rows**0.5 / 5), 5)),
            n_drawn=-(-usual.n_drawn // 2),
        )
        sample = replace(self.sample, table=binned(min(max(n_rows // 8, 31), 63)))
        return self._replace(sample=sample, settings=settings)

    def _choose_rounds(self, most: int) -> tuple[Schedule, Singles, float]:
        """Boost all folds in step. Returns the rounds up to the best, the scores at it, and the
        share of the loss that they remove."""
        sample, settings, threads = self.sample, self.settings, self.threads
        folds = range(sample.folds.max() + 1)
        boosters = [Booster(sample, self.n_classes, self.seed + 1 + fold, fold) for fold in folds]
        # Threads share each tree of a large table, and otherwise take a fold each.
        n_stripes, n_scores = count_stripes(sample, threads.count), len(boosters[0].scores)
        n_teams = 1 if n_stripes > 1 else min(threads.count, len(folds))
        teams = [allocate(sample, n_scores, settings, n_stripes) for _ in range(n_teams)]

        def advance(team: int) -> None:
            teams[team][0].settings["l2"] = l2
            for booster in boosters[team::n_teams]:
                booster.boost(stride, teams[team], threads)

        schedule: Schedule = []
        best_schedule, best_scores, rate = schedule, boosters[0].scores, settings.learning_rate
        done = best_rounds = 0
        first_loss = best_loss = max(mean_loss(best_scores, sample), 1e-30)
        while done < min((1 + _PATIENCE_SHARE) * best_rounds + _PATIENCE / rate, most):
            relief = min(max((best_loss / first_loss) ** 0.5, _LEAST_L2_SHARE), 1)
            l2 = settings.l2 * (relief if self.relaxes_l2 else 1)
            stride = min(max(1 + done // 16, min(done, _LEAST_STRIDE)), most - done)
            threads.map(advance, range(n_teams))
            schedule.append((stride, l2))
            done, scores = done + stride, boosters[0].scores.copy()
            for fold in folds[1:]:
                np.copyto(scores, boosters[fold].scores, where=sample.folds == fold)
            loss = mean_loss(scores, sample)
            # A weak signal makes all progress slow, and separable classes never stop making some.
            scale = max(min(loss, 2 * (first_loss - loss)), _LOW_LOSS * (first_loss - loss), 0)
            due = _LEAST_PROGRESS * scale * rate * (done - best_rounds)
            if loss < best_loss - due or not best_rounds:
                best_schedule, best_rounds, best_loss, best_scores = [*schedule], done, loss, scores
            report_progress("Choosing the rounds", done)
        return best_schedule, best_scores, max(1 - best_loss / first_loss, 0)


def mean_loss(scores: Singles, sample: BoostRows) -> float:
    """The weighted mean log loss."""
    labels = sample.labels
    if len(scores) == 1:
        wrong = np.where(labels, -scores[0], scores[0])
        losses = np.maximum(wrong, 0) + np.log1p(np.exp(-np.abs(wrong)))
    else:
        scores = scores - scores.max(axis=0)
        losses = np.log(np.exp(scores).sum(axis=0)) - scores[labels, np.arange(len(labels))]
    return float(np.mean(losses * sample.weights, dtype=np.float64))
