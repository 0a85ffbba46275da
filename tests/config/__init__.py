"""The example site files. The others in configs/ are survey files."""

from tests.footage import ROOT

EXAMPLE_SITES = [path for path in sorted(ROOT.glob("configs/*.yaml")) if b"\nsites:" not in path.read_bytes()]
