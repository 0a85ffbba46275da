# conf: the least confidence at which a box can start a track.
# iou: the overlap above which NMS drops the weaker of two boxes.
street: {conf: 0.20, iou: 0.50}      # ordinary roads and pavements
parking: {conf: 0.50, iou: 0.45}     # a lightly used car park
rush-hour: {conf: 0.35, iou: 0.55}   # dense traffic: keep boxes that overlap more
precise: {conf: 0.70, iou: 0.30}     # strict work, where overlap is rare
aerial: {conf: 0.25, iou: 0.50}      # small objects, which score low
