# A car park on a network camera. Set CAMERA_URL to its rtsp:// address, password included.
title: Staff car park
source: ${CAMERA_URL}
scenario: parking

thresholds:
  pedestrian: {conf: 0.35}     # people between cars are half hidden, and score lower

lines:
  gate: [[0.05, 0.75], [0.35, 0.75]]    # drawn left to right, so `in` is downward on the screen

zones:                         # each reports occupancy, entries and dwell time
  front-row: [[0.40, 0.55], [0.98, 0.55], [0.98, 0.90], [0.40, 0.90]]
  back-row: [[0.35, 0.25], [0.90, 0.25], [0.95, 0.48], [0.38, 0.48]]

blur: true                     # nobody can be recognised in the recordings
keep_recordings_days: 14       # without this, recordings are never deleted
