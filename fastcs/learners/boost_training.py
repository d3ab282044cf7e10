"""A booster's training: a given number of rounds, or as many as held-out folds call for."""

from typing import NamedTuple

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
_PATIENCE = 1.6  # rounds × learning rate that may pass without a better loss, beside a share:
_PATIENCE_SHARE = 0.15
_LEAST_PROGRESS = 1e-5  # of the mean loss: classes that can be separated never stop improving it
_SMALL_PROBLEM = 30_000  # rows × scores, up to which random cuts are tried too
_SMOOTH_LEAVES = 5
_SHARES = 0, 0.25, 0.5, 0.75, 1  # that such trees may have in the model
_BINS_PER_REPORT = 10**8


def binned_table(
    table: EncodedTable, n_categories: list[int], max_bins: int, threads: Threads
) -> BinnedTable:
    """Kept for as long as ``table``: a study fits a fold's rows again at each level of noise."""
    if (key := (*n_categories, max_bins)) not in table.memo:
        # A sort with row numbers is worth its memory only if other subsets of the rows share it.
        presorted = sorted_columns(table) if len(table) < len(table.source) else None
        settings = n_categories, max_bins, presorted, threads.map
        table.memo.clear()  # the bins of other settings
        table.memo[key] = bin_table(source_matrix(table), table.rows, *settings)
    return table.memo[key]


class Trained(NamedTuple):
    ensemble: Ensemble
    gains: Floats  # by column
    held_out: Singles | None  # (scores, rows) from the folds that did not learn each row


class Trainer(NamedTuple):
    sample: BoostRows
    n_classes: int
    seed: int
    threads: Threads

    def train(self, settings: BoostSettings, n_rounds: int) -> Trained:
        """On all rows."""
        booster = Booster(self.sample, self.n_classes, self.seed)
        n_stripes = count_stripes(self.sample, self.threads.count)
        stripes = allocate(self.sample, len(booster.scores), settings, n_stripes)
        stride = 1 + _BINS_PER_REPORT // (booster.scores.size * len(self.sample.directions))
        while booster.n_rounds < n_rounds:
            booster.boost(min(stride, n_rounds - booster.n_rounds), stripes, self.threads)
            report_progress("Boosting", booster.n_rounds, n_rounds)
        return Trained(booster.ensemble(), booster.gains, None)

    def train_by_folds(self, settings: BoostSettings) -> Trained:
        """Choose the rounds on the sample's folds, then train on all rows.

        A small table pins no cut down, and small trees with random cuts often do better there. So
        both kinds are tried, and the model is the mixture of the two that the folds prefer.
        """
        n_rounds, held_out = self._choose_rounds(settings, MAX_AUTO_ROUNDS)
        if held_out.size > _SMALL_PROBLEM:
            return self.train(settings, n_rounds)._replace(held_out=held_out)
        smooth = settings._replace(
            random_cuts=True,
            max_leaves=min(settings.max_leaves, _SMOOTH_LEAVES),
            n_drawn=-(-settings.n_drawn // 2),
        )
        # Where they are far slower to learn than the others, they are of little use.
        n_smooth, smooth_scores = self._choose_rounds(
            smooth, min(3 * n_rounds + 200, MAX_AUTO_ROUNDS)
        )
        mixtures = {share: (1 - share) * held_out + share * smooth_scores for share in _SHARES}
        share = min(mixtures, key=lambda share: self._loss(mixtures[share]))
        plans = (1 - share, settings, n_rounds), (share, smooth, n_smooth)
        shares = [part for part, _, _ in plans if part]
        members = [
            self.train(plan_settings, rounds) for part, plan_settings, rounds in plans if part
        ]
        ensemble = weighted_sum([member.ensemble for member in members], shares)
        gains = np.average([member.gains for member in members], axis=0, weights=shares)
        return Trained(ensemble, gains, mixtures[share])

    def _choose_rounds(self, settings: BoostSettings, most: int) -> tuple[int, Singles]:
        """Boost all folds in step. Returns the best number of rounds, and the scores at it."""
        sample, threads = self.sample, self.threads
        folds = range(sample.folds.max() + 1)
        boosters = [Booster(sample, self.n_classes, self.seed + 1 + fold, fold) for fold in folds]
        # Threads share each tree of a large table, and otherwise take a fold each.
        n_stripes, n_scores = count_stripes(sample, threads.count), len(boosters[0].scores)
        n_teams = 1 if n_stripes > 1 else min(threads.count, len(folds))
        teams = [allocate(sample, n_scores, settings, n_stripes) for _ in range(n_teams)]

        def advance(team: int) -> None:
            for booster in boosters[team::n_teams]:
                booster.boost(stride, teams[team], threads)

        done, best_rounds, best_loss, best_scores = 0, 0, np.inf, boosters[0].scores
        patience = _PATIENCE / settings.learning_rate
        while done < min((1 + _PATIENCE_SHARE) * best_rounds + patience, most):
            stride = min(1 + done // 16, most - done)
            threads.map(advance, range(n_teams))
            done, scores = done + stride, boosters[0].scores.copy()
            for fold in folds[1:]:
                np.copyto(scores, boosters[fold].scores, where=sample.folds == fold)
            if (loss := self._loss(scores)) < best_loss - _LEAST_PROGRESS:
                best_rounds, best_loss, best_scores = done, loss, scores
            report_progress("Choosing the rounds", done)
        return best_rounds, best_scores

    def _loss(self, scores: Singles) -> float:
        """The weighted mean log loss."""
        labels = self.sample.labels
        if self.n_classes == 2:
            wrong = np.where(labels, -scores[0], scores[0])
            losses = np.maximum(wrong, 0) + np.log1p(np.exp(-np.abs(wrong)))
        else:
            scores = scores - scores.max(axis=0)
            losses = np.log(np.exp(scores).sum(axis=0)) - scores[labels, np.arange(len(labels))]
        return float(np.mean(losses * self.sample.weights, dtype=np.float64))
