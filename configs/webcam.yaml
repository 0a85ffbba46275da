# A webcam pointed at a street or a corridor:
#   python -m counter --config configs/webcam.yaml
source: 0                      # the first camera; --source overrides it

lines:
  # Down the middle of the picture. Drawn from the bottom upward, so `in` is to the right.
  middle: [[0.5, 1.0], [0.5, 0.0]]
