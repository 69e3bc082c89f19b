"""Rules' tests, recommendations and changes, worked out from their definitions."""

from fractions import Fraction
from itertools import combinations
from math import comb

import pyarrow as pa


def holding(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def _chances(left, right, total):
    return [
        Fraction(comb(left, both) * comb(total - left, right - both), comb(total, right)) for both in range(right + 1)
    ]


def rule_p_value(baskets, lhs, rhs):
    chances = _chances(holding(baskets, lhs), holding(baskets, rhs), len(baskets))
    return sum(chances[holding(baskets, lhs + rhs) :])


def change_p_value(before, after, items):
    """The sides are {key: basket}, and a key that both have is the same transaction."""
    old = [before[key] for key in before if key not in after] or list(before.values())
    new = [after[key] for key in after if key not in before] or list(after.values())
    chances = _chances(len(new), holding(old + new, items), len(old + new))
    return sum(chance for chance in chances if chance <= chances[holding(new, items)])


def discoveries(p_values, alpha):
    """The keys that the Benjamini-Hochberg procedure accepts."""
    ranked = sorted(p_values, key=p_values.get)
    passing = [rank for rank, key in enumerate(ranked, 1) if p_values[key] <= Fraction(alpha) * rank / len(ranked)]
    return set(ranked[: max(passing, default=0)])


def confidence(baskets, lhs, rhs):
    return Fraction(holding(baskets, lhs + rhs), holding(baskets, lhs))


def non_redundant(baskets, rules):
    sure = {rule: confidence(baskets, *rule) for rule in rules}
    return {
        (lhs, rhs)
        for lhs, rhs in rules
        if not any(
            set(left) < set(lhs) and right == rhs and sure[left, right] >= sure[lhs, rhs] for left, right in rules
        )
    }


def recommended(baskets, rules, basket):
    """The highest confidence of each item to offer."""
    best = {}
    for lhs, rhs in rules:
        sure = confidence(baskets, lhs, rhs)
        if set(lhs) <= set(basket) and sure > Fraction(holding(baskets, rhs), len(baskets)):
            best |= {item: max(sure, best.get(item, 0)) for item in set(rhs) - set(basket)}
    return best


def automatic_support(*segments):
    supports = {}
    for number, baskets in enumerate(segments):
        for basket in baskets:
            for length in range(2, len(basket) + 1):
                for items in combinations(sorted(basket), length):
                    supports[number, items] = supports.get((number, items), 0) + 1
    count = 2
    while sum(support >= count for support in supports.values()) > 1000:
        count += 1
    return count


def random_baskets(random, size, items="abcdef"):
    """Baskets in which each item makes the next one likelier."""
    baskets = []
    for _ in range(size):
        basket = []
        for place, item in enumerate(items):
            if random.random() < (0.75 if items[place - 1] in basket else 0.3):
                basket.append(item)
        baskets.append(basket or [items[0]])
    return baskets


def order_lines(baskets, **attributes):
    """The arguments of `load` for baskets that have attributes."""
    rows = [(row, item) for row, basket in enumerate(baskets) for item in basket]
    columns = {"order": [f"T{row}" for row, _ in rows], "item": [item for _, item in rows]}
    columns |= {name: [values[row] for row, _ in rows] for name, values in attributes.items()}
    return {"data": pa.table(columns), "transaction": "order", "item": "item", "attribute": list(attributes)}
