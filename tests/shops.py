"""Seeded order lines with attributes, categories and prices, and what the oracle needs to mine them."""

from dataclasses import dataclass, replace
from decimal import Decimal
from random import Random

import pyarrow as pa

from qpfdb.testing import Case, oracle

COUNTRIES = ["FR", "FR", "UK", "UK", "UK", "a, b", None]
CONDITIONS = {
    "country <> 'FR'": lambda shop, row: shop.countries[row] not in ("FR", None),
    "length <= 3": lambda shop, row: len(shop.lines[row]) <= 3,
    "not list_contains(items, 'a') or label = 'T1'": lambda shop, row: "a" not in shop.lines[row] or row == 1,
}


@dataclass(frozen=True)
class Shop:
    """A case whose transactions each have a country, and whose items have a price and maybe a category."""

    case: Case
    lines: list[dict[str, Decimal]]
    countries: list[str | None]
    categories: dict[str, str | None]

    @classmethod
    def of(cls, case, seed, selecting=True):
        """With `selecting`, its criteria gain any of where, by and level."""
        random = Random(seed)
        # An order has at least one line.
        case = replace(case, baskets=[basket or ["c"] for basket in case.baskets])
        lines = [{item: Decimal(random.choice((0, 5, 20, 125))) / 10 for item in basket} for basket in case.baskets]
        categories = {item: random.choice(["a", "b", "c", "B", None]) for basket in case.baskets for item in basket}
        categories[case.baskets[0][0]] = "a"
        choices = {"where": random.choice(list(CONDITIONS)), "by": "Country", "level": "category"}
        chosen = {name: value for name, value in choices.items() if selecting and random.random() < 0.45}
        countries = [random.choice(COUNTRIES) for _ in case.baskets]
        return cls(replace(case, criteria=case.criteria | chosen), lines, countries, categories)

    @property
    def inputs(self):
        named = {"transaction": "order", "item": "item", "price": "price", "category": "category"}
        return named | {"attribute": "country", "format": "long"} | self.case.inputs

    def data(self, start=0, stop=None):
        rows = [(row, item) for row in range(len(self.lines))[start:stop] for item in self.lines[row]]
        columns = {
            "order": [f"T{row}" for row, _ in rows],
            "item": [item for _, item in rows],
            "price": [str(self.lines[row][item]) for row, item in rows],
            "category": pa.array([self.categories[item] for _, item in rows], pa.string()),
            "country": pa.array([self.countries[row] for row, _ in rows], pa.string()),
        }
        return pa.table(columns | ({"time": [self.case.times[row] for row, _ in rows]} if self.case.times else {}))

    @property
    def baskets(self):
        """Each transaction's items, or categories, with their values."""
        if self.case.criteria.get("level") != "category":
            return self.lines
        return [
            {
                category: sum(value for item, value in line.items() if self.categories[item] == category)
                for category in {self.categories[item] for item in line} - {None}
            }
            for line in self.lines
        ]

    def oracle_criteria(self):
        """The oracle's keywords for each segment, or for None alone."""
        criteria = dict(self.case.criteria)
        if where := criteria.pop("where", None):
            criteria["selected"] = lambda tid: CONDITIONS[where](self, tid - 1)
        if not criteria.pop("by", None):
            return {None: criteria}
        return {each: criteria | {"segments": self.countries, "segment": each} for each in COUNTRIES if each}

    def expected(self, **more):
        """Each pattern's measures by (segment, items)."""
        return {
            (segment, items): measures
            for segment, criteria in self.oracle_criteria().items()
            for items, measures in oracle.mine(
                self.baskets, self.case.times, **self.case.bounds, **criteria, **more
            ).items()
        }


def measures_by_pattern(rows):
    """Rows of patterns in the form of `Shop.expected`."""
    rows = list(rows)
    found = {
        (row.get("segment"), tuple(row["items"])): oracle.Measures(*map(row.get, oracle.Measures._fields))
        for row in rows
    }
    assert len(found) == len(rows)
    return found
