# A survey of cameras:  counter serve --survey configs/cameras.yaml
# The addresses come from the environment, so that no password is in this file.
title: Town cameras
sites:
  Gate:
    source: ${GATE_URL}      # with no `config`, the Draw page makes site.yaml in the camera's run folder
  High Street:
    source: ${HIGH_STREET_URL}
    # config: high-street.yaml    # a site file of its own, beside this one
    # video: true                 # keep the annotated video; `keep_recordings_days` in the site file limits it
