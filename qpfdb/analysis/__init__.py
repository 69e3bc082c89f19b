"""Questions about stored runs: explanations, changes, rules, advice and reports."""
