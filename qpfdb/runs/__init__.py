"""Taking and storing snapshots, the same way for batch runs and streams."""
