"""Frozen values, thresholds, ticks and windows. Nothing here does I/O."""
