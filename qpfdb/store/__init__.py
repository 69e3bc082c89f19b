"""The only package that touches the database."""
