"""Register the picture against the view on which the lines were drawn, so that they stay on the road.

The picture may be turned and zoomed about its middle, and then shifted. A turn is a complex number, as in `Pose`.
Distances are in thumbnail pixels. Likeness is the correlation of two pictures' outlines.
"""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from counter.core.boxes import Array
from counter.pipeline.health.blank import SMALLEST, is_blank
from counter.pipeline.health.outlines import NEAR_SEARCH, Match, fit_anywhere, fit_near, outlines, turn_between, warped

MATCH = 0.2  # the likeness that is a match near the last place
SURE = 0.33  # the likeness that is a match anywhere; another street may reach 0.29
BETTER_LIKENESS = 1.25  # times the likeness of the last place that another needs; a burnt-in clock stays behind
BETTER_TURN = 1.05  # the same for another turn, or trees in the wind would rock the lines from check to check
IN_PLACE = 0.5  # likeness at which nothing better is looked for, unless it has fallen: a road is like itself
FADING = 0.98  # of the usual likeness, at each check
WARPS = ((-3, 1), (3, 1), (-6, 1), (6, 1), (0, 0.94), (0, 1.06))  # degrees and zoom, tried before giving up
TURN_SLACK = (0.015, 0.03)  # between these a turn or a zoom is taken up; less is the error of measuring
TURNING = 0.005  # between two checks, from which every look is checked
SLACK_ACROSS = 3.0  # a smaller shift is left uncorrected, as a mast sways and no line is drawn more exactly
SLACK_ALONG = 12.0  # more is left along the traffic, where a shift changes no lane but only the moment of crossing
ONE_WAY = 0.5  # the length of `Registration.traffic` from which there is one road, and so an along
EXACT = (14.0, 18.0)  # between these moves the slack is taken up, as it adds to the error of taking a turn for a shift
SLEW = 3.0  # a second, at which drift is taken up, so that tracks do not jump
LEAST_CHANGE = 0.3  # a smaller change is the error of measuring
JOLT = 12  # mean grey levels between two looks, from which the view is checked at once
ALERT_S = 4.0  # after a jump, every look is checked while the motion stage's `shake` dies away
KEEP_EVERY_S = 60.0  # between later pictures of the view, which stand in for the first as the light changes
KEPT = 3  # how many of those pictures are kept
HELD_S = 5.0  # for which a view must stay, to be one that lines could be drawn on
LOST_AFTER_S = 3.0  # a lorry may fill the picture for less
SET_UP_S = 300.0  # a view that was held for less, and then lost for more, was the camera being put up
OTHER_LIGHT = 1.6  # from this ratio of brightness or contrast, the light has changed
UNSEEN_S = 60.0  # after a break as long as this, other light explains a picture that does not match
DARK = 35  # it also does if either picture has a lower mean grey level, as lamps have gone on or off
LONG_UNSEEN_S = 3600.0  # after such a break, the sun has moved too far for any picture to be sure to match
MOST_PROBES = 40  # pictures that are decoded to catch up with a recording


@dataclass(frozen=True)
class Reference:
    """A picture of the view, and how far the camera had moved when it was taken."""

    time_s: float
    thumbnail: Array
    offset: Array
    turn: complex = 1 + 0j

    @cached_property
    def outlines(self) -> Array:
        return outlines(self.thumbnail)

    def as_seen(self, turn: complex) -> tuple[Array, Array]:
        """Its outlines and its offset, had the camera been turned so."""
        more, offset = turn / self.turn, complex(*self.offset) * turn / self.turn
        return warped(self.outlines, more), np.array([offset.real, offset.imag])


@dataclass
class Registration:
    """Where the picture is, against the first steady one. It is checked once a second, and at any jolt."""

    references: list[Reference] = field(default_factory=list)  # the first, then the latest few
    offset: Array = field(default_factory=lambda: np.zeros(2))  # to add to the motion stage's `shake`
    wanted: Array = field(default_factory=lambda: np.zeros(2))  # the offset, as last measured
    traffic: complex = 0j  # the running mean of its direction, squared so that opposite ways agree
    updated_s: float = 0.0
    place: Array = field(default_factory=lambda: np.zeros(2))  # as last measured, shake and all
    turn: complex = 1 + 0j  # likewise
    usual: float = 1.0  # the likeness of late
    lost: bool = False
    matched_s: float = 0.0
    light: tuple[float, float] = (0.0, 0.0)  # mean and deviation, at that time
    unmatched_s: float | None = None  # since when no reference has fitted
    checked_s: float = -1.0
    alert_until_s: float = -1.0
    last: Array | None = None  # the thumbnail of the look before

    @property
    def turn_to_correct(self) -> complex:
        return 1 + (self.turn - 1) * float(np.interp(abs(self.turn - 1), TURN_SLACK, (0, 1)))

    def update(self, time_s: float, thumbnail: Array, shake: Array, blank: bool) -> None:
        jolted = self.last is not None and cv2.norm(thumbnail, self.last, cv2.NORM_L1) > JOLT * thumbnail.size
        if jolted or time_s < self.alert_until_s or int(time_s) != int(self.checked_s) or self.checked_s < 0:
            self._check(time_s, thumbnail, shake, blank)
        reach = np.inf if time_s < self.alert_until_s else SLEW * (time_s - self.updated_s)
        self.offset = self.offset + (self.wanted - self.offset).clip(-reach, reach)
        self.last, self.updated_s = thumbnail, time_s

    def _check(self, time_s: float, thumbnail: Array, shake: Array, blank: bool) -> None:
        self.checked_s, turned = time_s, self.turn_to_correct
        if blank or min(thumbnail.shape) < SMALLEST:
            self.unmatched_s = self.unmatched_s if self.lost else None
        elif not self.references:
            self._begin(time_s, thumbnail)
        elif (match := self._locate(thumbnail)) is None:
            self._miss(time_s, thumbnail)
        else:
            jumped = (
                abs(match.offset - self.place).max() > NEAR_SEARCH and _to_correct(match.offset, self.traffic).any()
            )
            if jumped or abs(self.turn_to_correct - turned) > TURNING:
                self.alert_until_s = time_s + ALERT_S
            self._found(time_s, thumbnail, match.offset)
            offset = _to_correct(match.offset - shake, self.traffic)
            if abs(offset - self.wanted).max() > LEAST_CHANGE or not offset.any():
                self.wanted = offset

    def catch_up(self, time_s: float, thumbnail_at: Callable[[float], tuple[float, Array] | None]) -> None:
        """For a run that starts part-way: follow the view from the first frame, halving any step that loses it."""
        # First find a view that is held, and then follow it to `time_s`.
        probes, at_s, step_s = 0, 0.0, 1.0
        while at_s < time_s and probes < MOST_PROBES and (seen := thumbnail_at(at_s)):
            self.update(*seen, np.zeros(2), is_blank(seen[1]))
            if self.references and self.matched_s - self.references[0].time_s >= HELD_S:
                break
            step_s = HELD_S if self.references else 2 * step_s
            probes, at_s = probes + 1, seen[0] + step_s
        targets_s = [time_s]
        while self.references and targets_s and probes < MOST_PROBES and (seen := thumbnail_at(targets_s[-1])):
            probes, (seen_s, thumbnail) = probes + 1, seen
            if match := self._locate(thumbnail):
                self._found(seen_s, thumbnail, match.offset)
                self.offset = self.wanted = _to_correct(match.offset, self.traffic)
            elif targets_s[-1] - max(self.matched_s, at_s) > UNSEEN_S / 2 and not self.lost:
                targets_s.append((max(self.matched_s, at_s) + targets_s[-1]) / 2)
                continue
            elif not is_blank(thumbnail):
                self._miss(seen_s, thumbnail)
                self._miss(seen_s + LOST_AFTER_S, thumbnail)
            at_s = targets_s.pop()
        self.last, self.alert_until_s = None, -1.0

    def _begin(self, time_s: float, thumbnail: Array) -> None:
        self.references = [Reference(time_s, thumbnail, np.zeros(2))]
        self.offset, self.wanted, self.turn = np.zeros(2), np.zeros(2), 1 + 0j
        self._found(time_s, thumbnail, np.zeros(2))

    def _found(self, time_s: float, thumbnail: Array, place: Array) -> None:
        self.place, self.matched_s, self.light = place, time_s, _light(thumbnail)
        self.lost, self.unmatched_s = False, None
        if time_s - self.references[-1].time_s >= KEEP_EVERY_S:
            self._keep(time_s, thumbnail)

    def _keep(self, time_s: float, thumbnail: Array) -> None:
        self.references[1:] = [*self.references[1:], Reference(time_s, thumbnail, self.place, self.turn)][-KEPT:]

    def _miss(self, time_s: float, thumbnail: Array) -> None:
        """A picture that fits no reference is another view, unless darkness or a long break explains it."""
        held_s = self.matched_s - self.references[0].time_s
        self.unmatched_s = time_s if self.unmatched_s is None else self.unmatched_s
        if self.lost:
            if held_s < SET_UP_S < time_s - self.unmatched_s:
                self._begin(time_s, thumbnail)
        elif time_s - self.unmatched_s >= LOST_AFTER_S:
            light, unseen_s = _light(thumbnail), self.unmatched_s - self.matched_s
            relit = any(max(pair) > OTHER_LIGHT * min(pair) for pair in zip(self.light, light))
            if held_s < HELD_S - 1:
                self._begin(time_s, thumbnail)
            elif unseen_s > LONG_UNSEEN_S or (relit and (unseen_s > UNSEEN_S or min(self.light[0], light[0]) < DARK)):
                self._keep(time_s, thumbnail)
                self._found(time_s, thumbnail, self.place)
            else:
                self.lost = True

    def _locate(self, thumbnail: Array) -> Match | None:
        """Also brings `turn` up to date."""
        now = outlines(thumbnail)
        if (match := self._shifted(now)) is None and (match := self._turned(now)) is None:
            return None
        # The first reference is best, as each later one adds its own error; but it may be in other light.
        for reference in self._first_and_latest():
            old, offset = reference.as_seen(self.turn)
            if (more := turn_between(old, now, match.offset - offset)) is None:
                continue
            before = fit_near(old, offset, now, match.offset)
            after = fit_near(*reference.as_seen(self.turn * more), now, match.offset)
            if after.likeness > max(BETTER_TURN * before.likeness, MATCH):
                self.turn *= more
                return after
            break
        return match

    def _first_and_latest(self) -> list[Reference]:
        first, *later = self.references
        return [first, *later[-1:]]

    def _shifted(self, now: Array) -> Match | None:
        references, weak = [self.references[0].as_seen(self.turn)], None
        near, usual = fit_near(*references[0], now, self.place), self.usual
        self.usual = max(near.likeness, FADING * usual)
        if near.likeness >= max(IN_PLACE, usual / BETTER_LIKENESS):
            return near
        references += [one.as_seen(self.turn) for one in reversed(self.references[1:])]
        for index, (old, offset) in enumerate(references):
            near = fit_near(old, offset, now, self.place) if index else near
            if (far := fit_anywhere(old, offset, now)).likeness >= max(SURE, BETTER_LIKENESS * near.likeness):
                return far
            if near.likeness >= IN_PLACE:
                return weak if weak and abs(weak.offset - near.offset).max() < NEAR_SEARCH else near
            weak = weak or (near if near.likeness >= MATCH else None)
        return weak

    def _turned(self, now: Array) -> Match | None:
        turns = [self.turn * cmath.rect(zoom, math.radians(degrees)) for degrees, zoom in WARPS] + [1 + 0j]
        references = self._first_and_latest()
        tried = ((fit_anywhere(*one.as_seen(turn), now), turn) for one in references for turn in turns)
        best, turn = max(tried, key=lambda pair: pair[0].likeness)
        if best.likeness < SURE:
            return None
        self.turn = turn
        return best


def _to_correct(move: Array, traffic: complex) -> Array:
    """It depends on no history but the traffic's direction, so that the pieces of a recording agree at their seams."""
    axis = cmath.rect(1, cmath.phase(traffic) / 2)
    turned = complex(*move) / axis
    slack = np.array([np.interp(abs(traffic), (0, ONE_WAY), (SLACK_ACROSS, SLACK_ALONG)), SLACK_ACROSS])
    slack *= np.interp(abs(turned), EXACT, (1, 0))
    left = complex(*np.clip([turned.real, turned.imag], -slack, slack))
    wanted = (turned - left) * axis
    return np.array([wanted.real, wanted.imag])


def _light(thumbnail: Array) -> tuple[float, float]:
    mean, deviation = cv2.meanStdDev(thumbnail)
    return mean.item(), deviation.item()
