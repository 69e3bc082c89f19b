"""Counting itemsets in one window of transactions: what miners, measures and rules have in common."""
