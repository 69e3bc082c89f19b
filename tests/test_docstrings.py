"""Every public function documents its parameters, and the examples in docstrings run."""

import doctest
import inspect
import logging
import re

import pytest

import qpfdb
from qpfdb import testing
from qpfdb.api.results import Changes
from qpfdb.core.criteria import CRITERIA_OPTIONS
from qpfdb.ingest.options import INPUT_OPTIONS


def public_functions():
    exported = [getattr(qpfdb, name) for name in qpfdb.__all__]
    for each in [*exported, Changes, testing.check_miner, testing.check_measure, testing.check_case]:
        if inspect.isfunction(each):
            yield each
        elif not issubclass(each, Exception):
            yield from (value for name, value in vars(each).items() if inspect.isfunction(value) and name[0] != "_")


FUNCTIONS = {function.__qualname__: function for function in public_functions()}
WITH_EXAMPLES = ["mine", "connect", "Dataset.mine", "Dataset.stream", "Run.patterns", "Run.rules", "Run.explain"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_parameters_are_listed_and_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = FUNCTIONS[name]
    listed = set(re.findall(r"^ +\**(\w+): ", inspect.getdoc(function), re.M))
    assert set(inspect.signature(function).parameters) - {"self"} <= listed
    example = doctest.DocTestParser().get_doctest(function.__doc__, {}, name, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert not outcome.failed
    assert outcome.attempted or name not in WITH_EXAMPLES


def test_declared_options_are_listed_as_keywords():
    for option in (*CRITERIA_OPTIONS, *INPUT_OPTIONS):
        assert f"\n    {option.name}: " in qpfdb.mine.__doc__
    assert " --" not in qpfdb.mine.__doc__


def test_notes_go_through_logging_with_keywords(repo, caplog, capsys):
    with caplog.at_level(logging.INFO, "qpfdb"):
        repo.load([["a"]]).mine(min_support=1, exclude="b")
    assert "The dataset has no item 'b' to exclude." in caplog.text
    assert capsys.readouterr() == ("", "")
