"""Tracks in, events out. Nothing here draws, reads or writes."""
