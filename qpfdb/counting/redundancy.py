"""Finding the rules that a more general rule makes redundant."""

from __future__ import annotations

import numpy as np

from qpfdb.core.ragged import Ints, Longs, Mask, Ragged

# So many rules walk the tree together.
_BLOCK = 2**14


class _RuleTree:
    """Rules as paths: the root is the right side's number, and each step is an item of the left side."""

    def __init__(self, roots: int) -> None:
        # Each edge is its parent and its item in one number. They are sorted, and the last is a sentinel.
        self._edges, self._children = np.array([np.iinfo(np.int64).max]), np.array([-1])
        # For each node, the rule that ends there, or -1.
        self.rule_at = np.full(roots, -1)

    def children(self, nodes: Longs, items: Ints) -> Longs:
        """The child of each node by that item, or -1."""
        edges = nodes << 32 | items
        places = np.searchsorted(self._edges, edges)
        return np.where(self._edges[places] == edges, self._children[places], -1)

    def add(self, rules: Longs, roots: Longs, left_sides: Ints) -> None:
        """`left_sides` has a row of items for each rule."""
        nodes = roots
        for items in left_sides.T:
            lacking = np.unique((nodes << 32 | items)[self.children(nodes, items) < 0])
            places = np.searchsorted(self._edges, lacking)
            self._edges = np.insert(self._edges, places, lacking)
            self._children = np.insert(self._children, places, len(self.rule_at) + np.arange(len(lacking)))
            self.rule_at = np.append(self.rule_at, np.full(len(lacking), -1))
            nodes = self.children(nodes, items)
        self.rule_at[nodes] = rules


def redundant(sides: Ragged, side_supports: Longs, rules: Ints) -> Mask:
    """Where another rule has the same right side, a proper subset of the left side, and at least the confidence.

    The rows of `rules` are lhs and rhs, as positions in `sides`, and support. Sides must order their items alike.
    """
    lhs, rhs, support = rules.astype(np.int64)
    lhs_support, lengths = side_supports[lhs], sides.lengths[lhs]
    tree, found = _RuleTree(len(sides)), np.zeros(len(lhs), np.bool_)

    def left_sides(rows: Longs, length: int) -> Ints:
        return sides.take(lhs[rows]).values.reshape(-1, length)

    def walk(block: Longs, length: int) -> None:
        """Follow every path of the tree that takes or skips each item of a rule's left side."""
        walkers, nodes = np.arange(len(block)), rhs[block]
        for items in left_sides(block, length).T:
            children = tree.children(nodes, items[walkers])
            moved, children = walkers[children >= 0], children[children >= 0]
            own, other = block[moved], tree.rule_at[children]
            found[own[(other >= 0) & (support[other] * lhs_support[own] >= support[own] * lhs_support[other])]] = True
            walkers, nodes = np.append(walkers, moved), np.append(nodes, children)
            undecided = ~found[block[walkers]]
            walkers, nodes = walkers[undecided], nodes[undecided]

    for length in np.unique(lengths).tolist():
        rows = np.flatnonzero(lengths == length)
        for start in range(0, len(rows), _BLOCK):
            walk(rows[start : start + _BLOCK], length)
        # Whatever a redundant rule would make redundant, its own more general rule does too.
        rows = rows[~found[rows]]
        tree.add(rows, rhs[rows], left_sides(rows, length))
    return found
