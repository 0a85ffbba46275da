"""Measure a setting against labels or a manual count, and find a better one."""
