"""The commands that answer questions about a store."""

from __future__ import annotations

import shlex
from argparse import Namespace

from qpfdb.api.repository import connect
from qpfdb.cli.common import check_output, picked, show, writing
from qpfdb.cli.terminal import Terminal
from qpfdb.core.display import counted
from qpfdb.core.errors import InputError
from qpfdb.core.options import option_text
from qpfdb.core.rule_options import RULE_OPTIONS, RuleOptions


def patterns(options: Namespace, terminal: Terminal) -> None:
    with connect(options.store, read_only=True) as repository:
        found = repository.run(options.run).patterns(**picked(options, ["snapshot", "segment", "contains", "sort"]))
        show(found, options, terminal)
        if options.contains and not len(found.head(1)):
            terminal.note("No pattern holds that. `qpfdb explain` says why, and checks the spelling.")


def sql(options: Namespace, terminal: Terminal) -> None:
    check_output(options)
    with connect(options.store, read_only=not options.write, create=False) as repository:
        show(repository.sql(options.query), options, terminal)


def rules(options: Namespace, terminal: Terminal) -> None:
    check_output(options)
    wanted = RuleOptions.parse(picked(options, [option.name for option in RULE_OPTIONS]))
    with writing(options.store, create=False) as repository:
        run = repository.run(options.run)
        with repository.atomic():
            found = run.rules(**wanted.written, **picked(options, ["snapshot", "segment", "memory"]))
            if options.output:
                show(found, options, terminal)
        terminal.note(f"Stored {counted(len(found), 'rule')} for the run {run.name!r}; the view `rules` has them.")
        if not len(found):
            terminal.note(
                "A rule is made from one of the run's patterns of two or more items. If it has those, loosen the "
                "options, such as --min-confidence. If not, mine with a lower --min-support or a higher --max-length."
            )
        if not options.output:
            show(found, options, terminal)


def recommend(options: Namespace, terminal: Terminal) -> None:
    with connect(options.store, read_only=True) as repository:
        found = repository.run(options.run).recommend(options.items, **picked(options, ["snapshot", "segment"]))
        show(found, options, terminal)
        if not len(found):
            terminal.note(
                "No stored rule with a lift above 1 leads from this basket to another item. If its items are "
                "right, get more rules: lower --min-confidence in `qpfdb rules`, or --min-support in the run."
            )


def changes(options: Namespace, terminal: Terminal) -> None:
    with connect(options.store, read_only=True) as repository:
        sides = ["snapshot", "segment", "against", "against_snapshot", "against_segment"]
        found = repository.run(options.run).changes(**picked(options, [*sides, "alpha"]))
        for word, side in (("From", found.before), ("To", found.after)):
            segment = "" if side.segment is None else f", segment {side.segment!r}"
            terminal.note(f"{word:<4} run {side.run!r}, snapshot {side.snapshot}{segment}: {side.extent}")
        if found.before.run != found.after.run:
            old, new = (repository.run(side.run).criteria for side in (found.before, found.after))
            for name in sorted(name for name in old | new if old.get(name) != new.get(name)):
                terminal.note(f"     {option_text(name, old.get(name))}, then {option_text(name, new.get(name))}")
        show(found.only(options.status) if options.status else found, options, terminal)


def explain(options: Namespace, terminal: Terminal) -> None:
    criteria = picked(options, options.keywords)
    in_run = options.run is not None or options.snapshot is not None
    if in_run and (criteria or options.dataset):
        raise InputError("A run has its own dataset and thresholds. Leave out --run and --snapshot to try others.")
    with connect(options.store, read_only=True) as repository:
        if in_run or not (criteria or options.dataset or not repository.runs()):
            found = repository.run(options.run).explain(
                options.items, snapshot=options.snapshot, segment=options.segment
            )
        else:
            found = repository.explain(options.items, dataset=options.dataset, segment=options.segment, **criteria)
        terminal.result(found.to_text(labels=None if options.all_labels else 10))
        if not found.support and "the run" in found.context:
            dataset = shlex.quote(repository.run(options.run).dataset_name)
            terminal.note(
                f"It does not occur here. To look in all of the data, use --dataset {dataset}, without --run, "
                "--snapshot or --segment."
            )


def report(options: Namespace, terminal: Terminal) -> None:
    with connect(options.store, read_only=True) as repository:
        terminal.progress("Writing the report", None)
        repository.run(options.run).report(options.output, snapshot=options.snapshot, segment=options.segment)
        terminal.note(f"Wrote {options.output}.")
