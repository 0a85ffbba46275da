"""Label the choices that the tracker weighs on a clip, for benchmarks.fit.

Following and rejoining need labelled boxes: the answer is yes where both sides are on the same one. Confirming
needs only labelled crossings: a faint track is real if it makes one that no stronger track makes.
"""

import json
from collections import defaultdict
from pathlib import Path
from statistics import mode
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.replays import replayed
from benchmarks.scoring import labelled_groups, mistakes, rows_of
from counter.core.boxes import Array, iou
from counter.pipeline.look import Look
from counter.pipeline.scene import Scene
from counter.track import matching, tracker
from counter.track.assignment import pairs
from counter.track.sightings import Sightings
from counter.track.track import Track

MATCH_IOU = 0.35
RECENT = 10  # sightings, by which a track is named
SNAPSHOTS = 4  # of each faint track


class Labeller:
    """Watches a replay, and keeps a row of clues and an answer for each pair that the tracker weighs."""

    def __init__(self, clip: Path) -> None:
        self.rows: dict[str, list[Array]] = defaultdict(list)
        self.faint: dict[int, list[list[float]]] = defaultdict(list)  # by id
        self._meta = json.loads((clip / "meta.json").read_text())
        self._boxes: dict[int, list[list[float]]] = defaultdict(list)  # by frame: an id from 1, and xyxy
        for row in rows_of(clip / "gt.csv") if (clip / "gt.csv").exists() else ():
            x, y, width, height = (float(row[key]) for key in "xywh")
            self._boxes[int(row["frame"])].append([int(row["id"]) + 1, x, y, x + width, y + height])
        self._now = np.empty((0, 5))
        self._history: dict[int, list[int]] = defaultdict(list)  # by key
        self._following, self._rejoining = matching.following_clues, matching.rejoining_clues

    def on_look(self, look: Look, scene: Scene) -> None:
        seen = [track for track in scene.tracker.tracks if not track.missing_s]
        for track, label in zip(seen, self._labels(np.reshape([track.xyxy for track in seen], (-1, 4)))):
            self._history[track.key].append(label)
            if track.id and not track.rejoins and track.travel > tracker.TRAVEL and track.mean_score < tracker.SURE:
                clues = matching.confirming_clues(track, scene.tracker.usual_score)
                self.faint[track.id].append([clues.get(name, 1) for name in matching.WEIGHTS["confirming"]])
        self._now = np.reshape(self._boxes.get(round(look.time_s * self._meta["fps"]), []), (-1, 5))
        self._now[:, 1:] = self._now[:, 1:].clip(0, [self._meta["width"], self._meta["height"]] * 2) - look.flow.shake

    def following_clues(self, tracks: list[Track], held: Array, seen: Sightings, *rest: Any) -> matching.Clues:
        clues = self._following(tracks, held, seen, *rest)
        return self._note("following", clues, self._names(tracks), self._labels(seen.xyxy))

    def rejoining_clues(self, lost: list[Track], young: list[Track], *rest: Any) -> matching.Clues:
        return self._note("rejoining", self._rejoining(lost, young, *rest), self._names(lost), self._names(young))

    def _labels(self, xyxy: Array) -> Array:
        labels = np.zeros(len(xyxy), int)
        for row, column in pairs(-iou(xyxy, self._now[:, 1:]), -MATCH_IOU):
            labels[row] = self._now[column, 0]
        return labels

    def _names(self, tracks: list[Track]) -> Array:
        return np.array([mode(self._history[track.key][-RECENT:][::-1] or [0]) for track in tracks])

    def _note(self, cost: str, clues: matching.Clues, ours: Array, theirs: Array) -> matching.Clues:
        wanted = (clues["mahalanobis"] < matching.NEVER) & (ours[:, None] + theirs > 0)
        columns = [*(clues.get(name, 1) for name in matching.WEIGHTS[cost]), ours[:, None] == theirs]
        self.rows[cost].append(np.column_stack([np.broadcast_to(one, wanted.shape)[wanted] for one in columns]))
        return clues


def examples_of(clip: Path, looks: Path) -> dict[str, Array]:
    """For each cost, rows of 1, the clues and the answer."""
    labeller = Labeller(clip)
    with (
        patch.multiple(matching, following_clues=labeller.following_clues, rejoining_clues=labeller.rejoining_clues),
        patch.dict(matching.WEIGHTS["confirming"], base=-100),  # so that the false ones are seen too
    ):
        replay = replayed(clip, looks, labeller.on_look)
    ranked = sorted(zip(replay.users, replay.crossings), key=lambda pair: -pair[0].score)
    false = [len(mistakes(clip, [one for _, one in ranked[:count]])[2]) for count in range(len(ranked) + 1)]
    real: dict[int, bool] = defaultdict(bool)
    for (user, crossing), added in zip(ranked, np.diff(false)):
        if crossing.group in labelled_groups(clip) and user.id in labeller.faint:
            real[user.id] |= not added
    for track, yes in real.items():
        rows = np.array(labeller.faint[track])
        # A real track need pass only in the end, and a false one must never.
        chosen = np.linspace(len(rows) // 2 * yes, len(rows) - 1, SNAPSHOTS).astype(int)
        labeller.rows["confirming"].append(np.column_stack([rows[chosen], np.full(SNAPSHOTS, yes)]))
    return {cost: rows for cost, parts in labeller.rows.items() if len(rows := np.vstack(parts))}
