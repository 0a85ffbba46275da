"""The frame loop: which frames to look at and where, and what each look does to the counts. Start at `loop`."""
