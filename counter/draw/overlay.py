"""Draw boxes, trails, lines, zones and the live counts on a picture."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

from counter.config import Site
from counter.core.boxes import Array, Image, Size
from counter.draw.text import GREY, INK, WHITE, Colour, label, paste, table
from counter.track.tracker import Shown

CLASS_COLOURS = {
    "car": (250, 190, 70),
    "truck": (70, 150, 255),
    "bus": (235, 140, 200),
    "motorcycle": (150, 130, 255),
    "bicycle": (215, 225, 90),
    "pedestrian": (110, 230, 120),
}
LINE_COLOUR, ZONE_COLOUR = (60, 220, 255), (255, 225, 190)
ALWAYS_LISTED = ("car", "pedestrian")
MOST_LISTED = 8
SUBPIXEL = 4  # bits, so that slow movement does not jerk from pixel to pixel


def class_colour(name: str) -> Colour:
    return CLASS_COLOURS.get(name) or list(CLASS_COLOURS.values())[zlib.crc32(name.encode()) % len(CLASS_COLOURS)]


class Overlay:
    """Draws in place on pictures of `size`, from boxes in pixels of `frame_size`."""

    def __init__(self, site: Site, names: Sequence[str], frame_size: Size, size: Size) -> None:
        import supervision as sv  # slow, and a report does without it

        self._site, self._names, self._size = site, list(names), size
        self._scale = np.array(size) / frame_size
        self._pixels = max(10, round(math.sqrt(size[0] * size[1]) / 52))
        self._stroke = max(1, round(self._pixels / 7.5))
        palette = sv.ColorPalette([sv.Color.from_bgr_tuple(class_colour(name)) for name in names])
        self._boxes, self._detections = sv.BoxAnnotator(palette, self._stroke), sv.Detections

    def road_users(self, image: Image, users: Sequence[Shown], trails: Iterable[Array] = ()) -> None:
        if not users:
            return
        for user, trail in zip(users, trails):
            self._path(image, trail * self._scale, class_colour(user.name))
        xyxy = np.array([user.xyxy for user in users]) * np.tile(self._scale, 2)
        self._boxes.annotate(
            image, self._detections(xyxy, class_id=np.array([self._names.index(u.name) for u in users]))
        )
        pixels = max(9, round(self._pixels * 0.75))
        for user, (left, top, right, _) in zip(users, xyxy.tolist()):
            if user.id:
                tag = label(f"{user.name} {user.id}", pixels, INK, class_colour(user.name))
                if tag.shape[1] > 1.3 * (right - left):  # the colour tells the class; a crowd must stay visible
                    tag = label(str(user.id), pixels, INK, class_colour(user.name))
                paste(image, tag, left - self._stroke // 2, top - tag.shape[0])

    def site(self, image: Image, captions: Mapping[str, str]) -> None:
        """The lines and areas, each with its name and its caption if it has one."""
        for polygon in self._site.ignore:
            cv2.polylines(image, [np.int32(np.array(polygon) * self._size)], True, GREY, 1)  # type: ignore[list-item]
        for name, polygon in self._site.zones.items():
            corners = np.array(polygon) * self._size
            self._path(image, corners, ZONE_COLOUR, closed=True)
            self._caption(image, name, captions, corners[(corners[:, 1] - corners[:, 0] / 4).argmax()], ZONE_COLOUR)
        for name, line in self._site.lines.items():
            start, end = np.array(line) * self._size
            along = (end - start) / math.dist(start, end) * self._pixels / 2
            middle, inward = (start + end) / 2, np.array([-along[1], along[0]])
            self._path(image, np.array([start, end]), LINE_COLOUR)
            self._path(image, np.array([middle - along, middle + 1.4 * inward, middle + along]), LINE_COLOUR)
            steep = abs(along[1]) > abs(along[0])
            self._caption(image, name, captions, max(start, end, key=lambda p: p[1] if steep else -p[0]), LINE_COLOUR)

    def panel(self, image: Image, heading: str, in_view: Counter[str], totals: Counter[str]) -> None:
        listed = [name for name in self._names if name in ALWAYS_LISTED or totals[name] or in_view[name]]
        rows = [((heading, GREY), ("now", GREY), ("total", GREY))] + [
            ((name, class_colour(name)), (str(in_view[name]), WHITE), (str(totals[name]), WHITE))
            for name in listed[:MOST_LISTED]
        ]
        paste(image, table(tuple(rows), self._pixels), self._pixels // 2, self._pixels // 2, show_through=0.22)

    def _path(self, image: Image, points: Array, colour: Colour, closed: bool = False) -> None:
        fixed_point = (points * (1 << SUBPIXEL)).astype(np.int32)
        cv2.polylines(image, [fixed_point], closed, colour, self._stroke, cv2.LINE_AA, SUBPIXEL)

    def _caption(self, image: Image, name: str, captions: Mapping[str, str], at: Array, colour: Colour) -> None:
        x, y = at
        # Two labels, so that a right-to-left name does not reorder the counts.
        tags = [label(name, self._pixels, INK, colour)]
        if name in captions:
            tags.append(label(captions[name], self._pixels, WHITE, INK))
        tag = np.hstack(tags)
        paste(image, tag, x, y + self._stroke)  # below, where it hides ground and not road users
