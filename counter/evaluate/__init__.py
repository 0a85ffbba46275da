"""Measure boxes against labels, and counts against a manual count."""
