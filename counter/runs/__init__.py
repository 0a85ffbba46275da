"""One run, from a source to its sinks, and cutting a long one into pieces. Start at `run`."""
