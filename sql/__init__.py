"""The views and macros, shipped as `qpfdb.sql`."""
