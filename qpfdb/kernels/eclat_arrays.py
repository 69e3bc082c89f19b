"""What the entries of the Eclat kernel's arrays mean."""

from qpfdb.core.patterns import MEASURES

# The entries of `settings`. MAX_PERIOD is 0 in a run without one. GREEDY gives each pattern of MAX_LENGTH, as free
# items, one set that is frequent with it: their family is no result, but proves that so many patterns exist.
MIN_COUNT, MAX_PERIOD, RATIO_TOP, RATIO_BOTTOM, FEWEST_PERIODS, SPAN, MAX_LENGTH, REQUIRED, MODE, GREEDY = range(10)
SETTINGS_SIZE = 10
EVERY, CLOSED, MAXIMAL = range(3)
# The entries of `state`; the saved path follows them.
ROOT, STOP_ROOT, SAVED_DEPTH, ROWS, WORK, PATH = range(6)
# A node holds its measures and these. WITNESS is the word that last showed it not to cover another node.
ITEM, WITNESS, NODE_SIZE = MEASURES, MEASURES + 1, MEASURES + 2
# What each level of the stack remembers.
BEGIN, CURRENT, END, PERFECT, LEVEL_SIZE = range(5)

# A step pauses after about so many word operations.
BUDGET = 60_000_000
