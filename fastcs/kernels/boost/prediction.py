"""Predicts with a boosted model without walking its trees (after QuickScorer, Lucchese 2015).

Each leaf is a bit. A column's value rules out some leaves of every tree: those behind a split that
sends it the other way. So for a group of trees, each range between two of their thresholds has a
mask of the leaves that stay possible. The AND of a row's masks leaves one bit in each tree.
"""

from typing import NamedTuple

import numpy as np
from numba import uint32, uint64
from numpy.typing import NDArray

from fastcs.kernels.boost.binning import LARGEST, find_bins
from fastcs.kernels.boost.model import PackedTrees, first_children
from fastcs.kernels.common.arrays import Floats, Ints, Longs
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel, subroutine

Masks = NDArray[np.uint32]

_WORD_LEAVES = 31  # bits 1 to 31. A larger tree takes several words, of which all but one end as 0
_GROUP_WORDS = 64
_CHUNK_ROWS = 64
_SPLITS_PER_CALL = 1_000  # Ctrl-C is answered between calls
_DE_BRUIJN = 0x077CB531  # times a single bit, its top five bits differ for each


class LeafMasks(Bundle):
    """A lookup is one column in one group of trees. Its masks follow its edges, and then comes
    the one for a missing value: those of lookup i start at ``edge_start[i] + i``."""

    base: Floats
    group_score: Longs  # (groups,) the score that it adds to
    lookup_start: Longs  # (groups + 1,)
    lookup_column: Longs
    edge_start: Longs  # (lookups + 1,)
    edges: Floats  # a lookup's edges ascend, and its last is LARGEST
    masks: Masks  # (edges + lookups, _GROUP_WORDS)
    leaves: Masks  # (groups × _GROUP_WORDS,) the bits that stand for a leaf
    values: Floats  # (groups × _GROUP_WORDS, 32) by _place_of a word's bit


class _Nodes(NamedTuple):
    """Leaves are numbered from left to right through all words, so a node's are neighbours."""

    first_child: Ints
    first_route: Longs
    first_leaf: Longs
    n_leaves: Longs


def leaf_masks(base: Floats, packed: PackedTrees) -> LeafMasks:
    first_word, group_score = _assign_words(packed.n_nodes.tolist(), len(base))
    first_route = packed.n_routes.cumsum() - packed.n_routes
    nodes = _Nodes(first_children(packed), first_route, *np.zeros((2, len(first_route)), np.int64))
    nodes.first_leaf[packed.n_nodes.cumsum() - packed.n_nodes] = first_word * _WORD_LEAVES
    leaves = np.zeros(len(group_score) * _GROUP_WORDS, np.uint32)
    values = np.zeros((len(leaves), 32))
    _number_leaves(packed, nodes, leaves, values)

    splits, n_columns = np.flatnonzero(packed.column != LEAF), packed.column.max(initial=0) + 1
    group = nodes.first_leaf[splits] // (_WORD_LEAVES * _GROUP_WORDS)
    keys, lookups = np.unique(group * n_columns + packed.column[splits], return_inverse=True)
    edge_start, edges = _list_edges(packed, splits, lookups, len(keys))
    model = LeafMasks(
        base=base.copy(),
        group_score=group_score,
        lookup_start=np.searchsorted(keys // n_columns, np.arange(len(group_score) + 1)),
        lookup_column=keys % n_columns,
        edge_start=edge_start,
        edges=edges,
        masks=np.full((len(edges) + len(keys), _GROUP_WORDS), 0xFFFFFFFF, np.uint32),
        leaves=leaves,
        values=values,
    )
    for start in range(0, len(splits), _SPLITS_PER_CALL):
        part = slice(start, start + _SPLITS_PER_CALL)
        _rule_out(packed, nodes, splits[part], lookups[part], model)
    return model


def _assign_words(n_nodes: list[int], n_scores: int) -> tuple[Longs, Longs]:
    """Each tree's first word, and each group's score. No tree lies across two groups."""
    first_word, word = np.empty(len(n_nodes), np.int64), 0
    group_score: list[int] = []
    for score in range(n_scores):
        room = 0
        for tree in range(score, len(n_nodes), n_scores):
            n_words = n_nodes[tree] // (2 * _WORD_LEAVES) + 1
            if n_words > room:
                word, room = len(group_score) * _GROUP_WORDS, _GROUP_WORDS
                group_score.append(score)
            first_word[tree], word, room = word, word + n_words, room - n_words
    return first_word, np.array(group_score, np.int64)


def _list_edges(
    packed: PackedTrees, splits: Longs, lookups: Longs, n_lookups: int
) -> tuple[Longs, Floats]:
    """Each lookup's distinct edges. The category of code c is the range from c - 1 to c."""
    n_routes, codes = packed.n_routes[splits], packed.route_code
    is_numeric, of_route = n_routes == 0, np.repeat(lookups, n_routes)
    owners = np.concatenate([lookups[is_numeric], of_route, of_route, np.arange(n_lookups)])
    edges = packed.threshold[splits[is_numeric]], codes - 1, codes, np.full(n_lookups, LARGEST)
    distinct, ranks = np.unique(np.concatenate(edges), return_inverse=True)
    pairs = np.sort(owners * len(distinct) + ranks)
    owners, ranks = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(distinct))
    starts = np.searchsorted(owners, np.arange(n_lookups + 1))
    return np.asarray(starts, np.int64), np.asarray(distinct[ranks], np.float64)


@subroutine(forceinline=True)
def _place_of(bit: int) -> int:
    return uint32(uint32(bit) * uint32(_DE_BRUIJN)) >> uint32(27)


@kernel(branchy=True, allocates=False)
def _number_leaves(packed: PackedTrees, nodes: _Nodes, leaves: Masks, values: Floats) -> None:
    """Count and number the leaves under each node. The caller has numbered those of the roots."""
    first_child, _, first_leaf, n_leaves = nodes
    for node in range(len(n_leaves) - 1, -1, -1):
        child = first_child[node]
        n_leaves[node] = 1 if packed.column[node] == LEAF else n_leaves[child] + n_leaves[child + 1]
    for node in range(len(n_leaves)):
        child, leaf = first_child[node], first_leaf[node]
        if packed.column[node] == LEAF:
            word, bit = leaf // _WORD_LEAVES, 2 << (leaf % _WORD_LEAVES)
            leaves[word] |= bit
            values[word, _place_of(bit)] = packed.value[node]
        else:
            first_leaf[child], first_leaf[child + 1] = leaf, leaf + n_leaves[child]


@kernel(branchy=True, allocates=False)
def _rule_out(
    packed: PackedTrees, nodes: _Nodes, splits: Longs, lookups: Longs, model: LeafMasks
) -> None:
    for i in range(len(splits)):
        node, lookup = splits[i], lookups[i]
        route = nodes.first_route[node]
        last_route, end = route + packed.n_routes[node], model.edge_start[lookup + 1]
        for edge in range(model.edge_start[lookup], end + 1):
            if edge == end:
                is_first = not packed.missing_side[node]
            elif packed.n_routes[node]:
                is_first = route < last_route and packed.route_code[route] == model.edges[edge]
                route += is_first
            else:
                is_first = model.edges[edge] <= packed.threshold[node]
            other = nodes.first_child[node] + is_first
            _clear(model.masks[edge + lookup], nodes.first_leaf[other], nodes.n_leaves[other])


@subroutine
def _clear(mask: Masks, leaf: int, n_leaves: int) -> None:
    while n_leaves:
        word, bit = leaf // _WORD_LEAVES, leaf % _WORD_LEAVES
        count = min(n_leaves, _WORD_LEAVES - bit)
        mask[word % _GROUP_WORDS] &= ~(((1 << count) - 1) << (bit + 1))
        leaf, n_leaves = leaf + count, n_leaves - count


@kernel(allocates=False)
def gather_rows(matrix: Matrix, rows: Ints, values: Floats) -> None:
    for start in range(0, len(rows), _CHUNK_ROWS):
        for column in range(values.shape[1]):
            for i in range(start, min(start + _CHUNK_ROWS, len(rows))):
                values[uint64(i), column] = value_at(matrix, rows[uint64(i)], column)


@kernel
def predict_rows(model: LeafMasks, values: Floats, as_probabilities: bool, out: Floats) -> None:
    """Fill ``out`` with each row's scores or, a column for each class, its probabilities."""
    n_rows = min(len(values), _CHUNK_ROWS)
    possible = np.empty((n_rows, _GROUP_WORDS), np.uint32)
    column, bins = np.empty(n_rows), np.empty(n_rows, np.int64)
    for row in range(len(out)):
        for score in range(len(model.base)):
            out[row, score] = model.base[score]
    for group in range(len(model.group_score)):
        for start in range(0, len(values), _CHUNK_ROWS):
            chunk = values[start : start + _CHUNK_ROWS]
            _find_leaves(model, group, chunk, column[: len(chunk)], bins, possible)
            _add_leaves(model, group, possible[: len(chunk)], out[start:])
    if as_probabilities:
        for row in range(len(out)):
            _to_probabilities(out[row], len(model.base))


@subroutine
def _find_leaves(
    model: LeafMasks, group: int, chunk: Floats, column: Floats, bins: Longs, possible: Masks
) -> None:
    for i in range(len(chunk)):
        for word in range(_GROUP_WORDS):
            possible[i, word] = model.leaves[uint64(group * _GROUP_WORDS + word)]
    for lookup in range(model.lookup_start[group], model.lookup_start[group + 1]):
        start, end = model.edge_start[lookup], model.edge_start[lookup + 1]
        tested_column = uint64(model.lookup_column[lookup])
        for i in range(len(chunk)):
            column[i] = chunk[i, tested_column]
        find_bins(model.edges[start:end], column, bins)
        masks = model.masks[start + lookup :]
        for i in range(len(chunk)):
            leaves, mask = possible[i], masks[uint64(bins[i])]
            for word in range(len(leaves)):
                leaves[word] &= mask[word]


@subroutine
def _add_leaves(model: LeafMasks, group: int, possible: Masks, out: Floats) -> None:
    values, score = model.values[group * _GROUP_WORDS :], model.group_score[group]
    for i in range(len(possible)):
        a = b = c = d = 0.0  # four sums, so that no addition waits for the last
        leaves = possible[i]
        for word in range(0, _GROUP_WORDS, 4):
            a += values[word, _place_of(leaves[word])]
            b += values[word + 1, _place_of(leaves[word + 1])]
            c += values[word + 2, _place_of(leaves[word + 2])]
            d += values[word + 3, _place_of(leaves[word + 3])]
        out[i, score] += (a + b) + (c + d)


@subroutine
def _to_probabilities(row: Floats, n_scores: int) -> None:
    if n_scores < len(row):
        row[0], row[1] = 1 / (1 + np.exp(row[0])), 1 / (1 + np.exp(-row[0]))
        return
    highest, total = -np.inf, 0.0
    for k in range(len(row)):
        highest = max(highest, row[k])
    for k in range(len(row)):
        row[k] = np.exp(row[k] - highest)
        total += row[k]
    for k in range(len(row)):
        row[k] /= total
