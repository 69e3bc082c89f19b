"""The stated limits. docs/limits.md explains each."""

MAX_TRANSACTIONS = 2_000_000_000
MAX_ITEMS = 20_000_000
MAX_LINE_BYTES = 16 * 2**20
MAX_INTEGER_TIME = 2**61
MAX_EMPTY_PANES = 100_000
DEFAULT_MAX_PATTERNS = 50_000_000
# `max_work` is in units of so many steps. A core takes a few of them a second.
WORK_UNIT = 10**9
DEFAULT_MAX_WORK = 1_000
