"""Look again at each vehicle and two-wheeler where it is seen best, to decide its type and to keep its picture.

The best crop of each second waits with its track, and is examined when that second ends or the road user is lost.
"""

import cv2
import numpy as np

from counter.core.blur import PICTURE_CELLS, blurred_side
from counter.core.boxes import Array, Image, areas, extents, fitted, grown
from counter.detect.classifier import MARGIN, SIDE, TYPES
from counter.detect.detector import Detector
from counter.track.appraisal import TWO_WHEELED, VIEWS_KEPT, Evidence, View, chances
from counter.track.track import Track
from counter.track.tracker import SHOWN_S, Tracker
from counter.video.frame import Frame

CUT_QUALITY = 0.6  # what is left of a view's quality where the frame cuts the box
NESTED_QUALITY = 0.7  # what is left of it where the box lies inside another
BETTER_VIEW = 1.3  # a crop is examined if it is this much better than all before it
MUCH_BETTER_VIEW = 2.0  # the same, once its type is plain
FIRST_CROPS = 3  # until this many are examined, a crop need not be better
NEARLY_AS_GOOD = 0.8  # it then needs this share of the best quality so far
WORTH_CUTTING = 1.15  # times the quality of the crop that waits
PLAIN = 0.95  # the probability from which a type is plain, and a car needs no picture
PICTURE_SIDE = 96  # the longer side of a stored picture, in pixels
JPEG_QUALITY = 70


class SecondLook:
    """Call `watch` after each look, and `examine` before each pause and at the end. Its state is in the tracker."""

    def __init__(self, tracker: Tracker, detector: Detector, blur: bool) -> None:
        self._tracker, self._detector, self._blur = tracker, detector, blur
        self._rotation = 0
        self._names = [detector.type_names.get(one, "") for one in TYPES]
        self._counted = np.array([bool(name) for name in self._names])
        voters = [detector.finer_types.get(name, name) for name in self._names]
        self._voters = np.array([[name == voter for name in tracker.names] for voter in voters], float)

    def watch(self, frame: Frame, rotation: int) -> None:
        """`rotation` turns the frame the right way up."""
        self._rotation = rotation
        tracker, wanted = self._tracker, []
        for track in tracker.on_wheels():
            appraisal = track.appraisal
            if track.missing_s > SHOWN_S and appraisal.latest:
                self._examine(track)
            elif not track.missing_s:
                view = View(_quality(track), track.xyxy)
                appraisal.latest = max(appraisal.latest or view, view)
                if _is_worth_a_crop(track, view):
                    wanted.append((track, view))
        if wanted:
            xyxy = grown(tracker.pose.boxes(np.array([view.xyxy for _, view in wanted])), MARGIN)
            for (track, view), crop in zip(wanted, frame.crops(xyxy / (tracker.size * 2), SIDE)):
                track.appraisal.crop = view, np.rot90(crop, -rotation // 90)

    def examine(self) -> None:
        for track in self._tracker.tracks:
            if track.appraisal.latest:
                self._examine(track)

    def _examine(self, track: Track) -> None:
        appraisal = track.appraisal
        view, held = appraisal.latest, appraisal.crop
        appraisal.latest = appraisal.crop = None
        assert view
        if track.parked and not held:  # it shows nothing new
            return
        appraisal.views = sorted([*appraisal.views, view], reverse=True)[:VIEWS_KEPT]
        is_best = held and held[0].quality > max(appraisal.examined, default=0)
        if held:
            self._classify(track, *held)
        if self._detector.model.classifier and appraisal.examined:
            self._decide(track)
        name, chance = self._tracker.type_of(track)
        is_car = name == self._tracker.roles.car
        if is_car and not track.parked and not any(track.cut):
            self._tracker.car_sizes.learn(track.key, np.array(view.xyxy))
        if held and is_best:
            appraisal.picture = b"" if is_car and chance >= PLAIN else self._picture(*held)
            appraisal.revised = True

    def _classify(self, track: Track, view: View, crop: Image) -> None:
        appraisal, classifier = track.appraisal, self._detector.model.classifier
        appraisal.examined.append(view.quality)
        if classifier:
            log_chances = classifier(crop)
            appraisal.log_chances = appraisal.log_chances + log_chances * view.quality**2
            if self._voted(track) @ TWO_WHEELED or TWO_WHEELED[log_chances.argmax()]:
                appraisal.bicycle_odds += self._detector.bicycle_odds(self._shaped(view, crop, SIDE)) * view.quality**2

    def _decide(self, track: Track) -> None:
        appraisal, found = track.appraisal, chances(self.evidence(track), self._counted)
        name = self._names[found.argmax()]
        chance = sum(one for other, one in zip(self._names, found.tolist()) if other == name)
        appraisal.name, appraisal.chance, appraisal.revised = name, round(chance, 3), True

    def evidence(self, track: Track) -> Evidence:
        appraisal, votes = track.appraisal, self._voters @ track.votes
        weight = sum(quality**2 for quality in appraisal.examined)
        qualities, xyxy = (np.array(column) for column in zip(*appraisal.views))
        wholeness = qualities / np.sqrt(areas(xyxy))
        return Evidence(
            log_chances=appraisal.log_chances / weight,
            bicycle_odds=appraisal.bicycle_odds / weight,
            vote_shares=votes / (track.votes @ self._voters.any(axis=0)),
            voted=self._voted(track),
            oversize=self._tracker.car_sizes.oversize(track.key, xyxy, qualities * wholeness**2),
            quality=max(appraisal.examined),
        )

    def _voted(self, track: Track) -> Array:
        return self._voters[:, self._tracker.names.index(self._tracker.voted_class(track))]

    def _picture(self, view: View, crop: Image) -> bytes:
        longest = extents(np.array(view.xyxy)).max() * (1 + 2 * MARGIN)
        if self._blur:  # and no finer than the blurred frame is
            longest = min(longest * blurred_side(self._tracker.size) / max(self._tracker.size), PICTURE_CELLS)
        picture = self._shaped(view, crop, round(min(longest, PICTURE_SIDE)))
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

    def _shaped(self, view: View, crop: Image, longest: int) -> Image:
        """Back in the shape of its box."""
        width, height = extents(np.array(view.xyxy)) * 1000
        size = fitted((height, width) if self._rotation % 180 else (width, height), longest)
        return cv2.resize(crop, size, interpolation=cv2.INTER_AREA)


def _quality(track: Track) -> float:
    """A faint box is often around two vehicles, or around none."""
    quality = track.size * (1 - min(track.hidden, 0.9)) * track.score**0.25
    return quality * (CUT_QUALITY if any(track.cut) else 1) * (NESTED_QUALITY if track.is_part else 1)


def _is_worth_a_crop(track: Track, view: View) -> bool:
    appraisal = track.appraisal
    if appraisal.crop:
        return view.quality > WORTH_CUTTING * appraisal.crop[0].quality
    least = NEARLY_AS_GOOD if len(appraisal.examined) < FIRST_CROPS and not track.parked else BETTER_VIEW
    if appraisal.chance >= PLAIN:
        least = MUCH_BETTER_VIEW
    return view.quality > least * max(appraisal.examined, default=0)
