from qpfdb.cli import run

run()
