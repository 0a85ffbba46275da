"""What every layer shares: boxes, the clock, errors, files and the machine."""
