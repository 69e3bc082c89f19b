"""Messages are written with the command line's flags, and shown in Python with its keywords."""

from __future__ import annotations

import re

# `from` is reserved in Python, so that pair of options has other keywords.
_FLAGS = {"start": "--from", "end": "--to"}
_KEYWORDS = {flag: name for name, flag in _FLAGS.items()}
# Quoted text is the user's own, and text in backticks is a command. Both stay as they are.
_FLAG = re.compile(
    r"""`[^`]*`|(?<!\w)'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"
    |(?P<no>\bno\ )?(?<![^\s(])(?P<flag>--[a-z][a-z0-9-]*)(?:\ (?P<word>[a-z][a-z-]*)\b)?""",
    re.VERBOSE,
)
_switches: set[str] = set()
_choices: dict[str, set[str]] = {}


def flag_of(name: str) -> str:
    return _FLAGS.get(name) or "--" + name.replace("_", "-")


def remember_option(name: str, is_switch: bool, choices: tuple[str, ...]) -> None:
    """Let messages spell this option with its value, as `closed=True` or `format='long'`."""
    if is_switch:
        _switches.add(name)
    _choices.setdefault(name, set()).update(choices)


def with_keywords(message: str) -> str:
    """The message with each flag, such as `--min-support`, replaced by its keyword, `min_support`."""
    return _FLAG.sub(_keyword, message)


def _keyword(found: re.Match[str]) -> str:
    if not found["flag"]:
        return found[0]
    name, word = _KEYWORDS.get(found["flag"]) or found["flag"][2:].replace("-", "_"), found["word"]
    if word in _choices.get(name, ()):
        return f"{found['no'] or ''}{name}={word!r}"
    spelled = f"no {name}" if found["no"] else f"{name}=True" if name in _switches else name
    return f"{spelled} {word}" if word else spelled
