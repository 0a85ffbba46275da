# A four-way junction seen from above its south side. `counter serve` redraws the lines for your camera.
title: High Street at Mill Road
client: Mill Town Council      # these head the report, as does a `logo: logo.png` beside this file
job_number: 0042
scenario: rush-hour            # keeps closer neighbours than the default, but needs surer boxes; remove it at night
timezone: Europe/Berlin        # the zone of the times in the files' names
interval_minutes: 15

lines:                         # one across each leg, from kerb to kerb, beside its crosswalk
  north: [[0.35, 0.30], [0.65, 0.30]]
  east: [[0.78, 0.36], [0.88, 0.72]]
  south: [[0.80, 0.84], [0.20, 0.84]]
  west: [[0.12, 0.72], [0.22, 0.36]]

legs:                          # line: its compass point, clockwise. This turns on turning movements and crosswalks.
  north: N
  east: E
  south: S
  west: W

ground:                        # a rectangle that was measured on the road. This turns on speeds.
  corners: [[0.35, 0.30], [0.65, 0.30], [0.80, 0.84], [0.20, 0.84]]
  width_m: 8                   # from the first corner to the second
  length_m: 18                 # from the second to the third
speed_limit: 50                # in km/h, unless `units: mph`

ignore:                        # the far distance, where road users are too small to follow
  - [[0, 0], [1, 0], [1, 0.12], [0, 0.12]]
