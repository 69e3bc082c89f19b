"""Getting data into a store: readers, loading and resuming."""
