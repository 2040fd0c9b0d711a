"""Scores a detector against labels, and reports on it."""
