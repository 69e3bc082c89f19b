"""Window models, incremental maintenance and resuming a stream run."""
