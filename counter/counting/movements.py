"""Turning movements, from the crossings of a junction's legs.

A movement event is one of:
    name `SBR`, direction `right`              a vehicle, at the moment that it entered
    name of a leg's line, direction `crossing` a pedestrian, once for each leg
    name `unassigned`, direction `from north`  a broken track that fits no movement (or `to north`)
"""

from collections import Counter

import numpy as np

from counter.config import PEOPLE, Site
from counter.core.boxes import Array, Size
from counter.counting.crossings import Event
from counter.counting.junction import POINTS, Leg, Movement
from counter.counting.paths import box_sizes, places
from counter.counting.pieces import Piece, Routes, resolve

CROSSING, UNASSIGNED = "crossing", "unassigned"


class Movements:
    """Give it every track, then call `finish`."""

    def __init__(self, site: Site, size: Size) -> None:
        self.found_by = Counter({"whole": 0, "joined": 0, "matched": 0, UNASSIGNED: 0})
        self._legs = {name: Leg(name, site, size) for name in site.legs}
        self._group_of = {name: index for index, group in enumerate(site.groups) for name in group}
        self._routes = Routes()
        self._pieces: list[Piece] = []
        self._events: list[tuple[Event, str]] = []

    def add(self, track: int, name: str, crossings: list[Event], points: Array) -> None:
        """One track: its class, its crossings of the legs' lines in time order, and all its points."""
        if name in PEOPLE:
            self._add_pedestrian(track, name, crossings, points)
            return
        times_s, crossings = points["time_s"], self._without_wavering(crossings)
        for before, crossing, after in zip([None, *crossings], crossings, [*crossings[1:], None]):
            leg = self._legs[crossing.name].point
            if self._enters(crossing) and after and not self._enters(after):
                movement = Movement(leg, self._legs[after.name].point)
                self._routes.learn(movement, crossing, after, points)
                self._count(crossing, name, movement.code, movement.turn, "whole")
            elif self._enters(crossing):
                inside = (times_s >= crossing.time_s) & (times_s < (after.time_s if after else np.inf))
                self._pieces.append(Piece(crossing, leg, True, name, points[inside]))
            elif not (before and self._enters(before)):
                inside = (times_s <= crossing.time_s) & (times_s > (before.time_s if before else -np.inf))
                self._pieces.append(Piece(crossing, leg, False, name, points[inside]))

    def finish(self) -> list[tuple[Event, str]]:
        """Every movement event with its class, in time order."""
        for piece, movement, how in resolve(self._pieces, self._routes, self._group_of):
            known = f"{'from' if piece.is_head else 'to'} {POINTS[piece.leg]}"
            label, direction = (movement.code, movement.turn) if movement else (UNASSIGNED, known)
            self._count(piece.crossing, piece.name, label, direction, how)
        return sorted(self._events)

    def _add_pedestrian(self, track: int, name: str, crossings: list[Event], points: Array) -> None:
        for leg in self._legs.values():
            crossing = next((crossing for crossing in crossings if crossing.name == leg.name), None)
            if crossing is None and (row := leg.walked_across(points)) is not None:
                time_s, xyxy = round(float(points[row]["time_s"]), 3), tuple(points[row]["xyxy"].tolist())
                crossing = Event(time_s, track, "line", leg.name, "", xyxy)
            if crossing:
                self._events.append((crossing._replace(kind="movement", direction=CROSSING), name))

    def _count(self, crossing: Event, name: str, label: str, direction: str, how: str) -> None:
        self.found_by[how] += 1
        self._events.append((crossing._replace(kind="movement", name=label, direction=direction), name))

    def _enters(self, crossing: Event) -> bool:
        return crossing.direction == self._legs[crossing.name].inward

    def _without_wavering(self, crossings: list[Event]) -> list[Event]:
        """A vehicle that backs out over a line and comes in again at the same spot has made no U-turn."""
        kept: list[Event] = []
        for crossing in crossings:
            if kept and kept[-1].name == crossing.name and self._enters(crossing) and not self._enters(kept[-1]):
                boxes = np.array([kept[-1].xyxy, crossing.xyxy], float)
                if abs(np.diff(places(boxes))[0]) < box_sizes(boxes).mean():
                    kept.pop()
                    continue
            kept.append(crossing)
        return kept
