import sys

from qpfdb.cli import main

sys.exit(main())
