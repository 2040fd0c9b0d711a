"""Counts and maps from a recorded dive."""
