# The site file for videos/sample.mp4:
#   python -m counter --source videos/sample.mp4 --config configs/sample.yaml
# Points are [x, y], as fractions of the frame from its top left corner.
title: Campus path

lines:
  # Drawn from the bottom upward, so `in` is to the right.
  west: [[0.38, 0.62], [0.38, 0.25]]
  east: [[0.74, 0.75], [0.74, 0.30]]

zones:
  # Occupancy, entries and dwell time around the signpost.
  signpost: [[0.45, 0.33], [0.66, 0.33], [0.66, 0.60], [0.45, 0.54]]
