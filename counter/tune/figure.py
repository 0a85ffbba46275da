"""One frame before and after NMS, side by side."""

import cv2
import numpy as np

from counter.boxes import fitted
from counter.config import Site
from counter.detect.rules import Rules
from counter.draw import text
from counter.draw.blur import blurred
from counter.draw.overlay import class_colour
from counter.tune.samples import Example, strong_boxes

SIDE = 768


def nms_figure(example: Example, site: Site, names: tuple[str, ...]) -> bytes:
    """As JPEG."""
    image, candidates = example
    size = image.shape[1], image.shape[0]
    rules = Rules(site.model_copy(update={"ignore": ()}), names, size)  # so that all that goes is NMS's doing
    scale = SIDE / max(size)
    picture = cv2.resize(image, fitted((size[0] * SIDE, size[1] * SIDE), SIDE), interpolation=cv2.INTER_AREA)
    if site.blur:
        picture = blurred(picture, rules.select(candidates).xyxy, size)
    setting = site.thresholds_for()
    before, after = candidates[candidates.score >= rules.conf[candidates.class_id]], strong_boxes(candidates, rules)
    panels = []
    for found, thickness, caption in (
        (before, 1, f"Before NMS: {len(before)} boxes at conf {setting.conf:g}"),
        (after, 2, f"After NMS: {len(after)} boxes at iou {setting.iou:g}"),
    ):
        panel = picture.copy()
        for (x1, y1, x2, y2), index in zip((found.xyxy * scale).round().astype(int).tolist(), found.class_id):
            cv2.rectangle(panel, (x1, y1), (x2, y2), class_colour(names[index]), thickness)
        text.paste(panel, text.label(caption, 22, (255, 255, 255), (30, 30, 30)), 8, 8)
        panels.append(panel)
    gutter = np.full((len(picture), 8, 3), 255, np.uint8)
    return cv2.imencode(".jpg", np.hstack([panels[0], gutter, panels[1]]), [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()
