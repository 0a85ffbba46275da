"""Where a new track is confirmed as a road user, or dropped.

A new track is on trial for a moment. The evidence that it is real is summed over time, as its credit. It is confirmed
once its trial is over, its credit is clear, and it passes `may_be_real`. `tracker.py` then gives it an id.
"""

from typing import NamedTuple

from counter.core.boxes import Size, shares_within
from counter.track import guesses
from counter.track.association import IN_PLACE
from counter.track.columns import Columns, boxes_of
from counter.track.confirmation_clues import confirming, crowding, is_nested, note_evidence, note_towing
from counter.track.decisions import costs
from counter.track.flow import Flow
from counter.track.lifetimes import COAST_S
from counter.track.observations import DIM_SCORE
from counter.track.roles import Roles
from counter.track.track import Track
from counter.track.traffic_map import TrafficMap

TRIAL_S = 0.7  # how long a new track is held back at least
CLEAR = 1.0  # the `Track.credit` at which it is confirmed, and its points are reported
MIN_HITS = 3  # it needs this many boxes that could each have started it
RECOGNISED = 0.25  # this share of its boxes must be the network's own, and not from `guesses.py`
MIN_TRAVEL = 0.7  # a track that has moved this many box sizes needs no high score
BESIDE = 2.5  # box sizes between the centres of two parked vehicles in a row
ALIKE = 1.35  # the most that one of them is larger than the other, in length


class Verdict(NamedTuple):
    """What becomes of the tracks whose trial is over. A track may be in several of the lists."""

    rejoinable: list[Track]  # each is tried against the lost tracks first
    confirmed: list[Track]  # each gets an id unless it has taken a lost track's; the best scored come first
    expired: list[Track]  # each is dropped unless it has an id by then
    fragments: list[Track]  # those of them that may have been a road user's first boxes: a new track can take them up


class Confirmation(NamedTuple):
    """Judges the new tracks among `tracks`, at one look."""

    tracks: list[Track]
    traffic: TrafficMap
    size: Size
    standing_conf: list[float]  # for each class, the score that a track needs if it does not move
    step_s: float

    def update_credit(self, present: list[Track], roles: Roles, flow: Flow) -> None:
        columns = Columns(present)
        note_evidence(columns, roles, self.step_s)
        note_towing(columns, columns.credit >= CLEAR, roles, self.step_s)
        # A doubt is the log of the odds against its being a road user of its own.
        doubts = costs("confirming", confirming(columns, self.traffic, self.size, flow))
        for track, doubt in zip(present, doubts.tolist()):
            if track.id and track.parked:  # it shows nothing new, and may be half hidden for days
                track.doubt, track.credit = min(doubt, 0), CLEAR
            elif track.unreported:  # it has points that wait
                credit = track.credit - doubt * min(self.step_s, 0.25)
                track.doubt, track.credit = doubt, min(max(credit, -CLEAR), CLEAR)

    def verdict(self, final: bool) -> Verdict:
        """`final` says that the footage has ended, and so has every trial."""
        rejoinable, confirmed, expired = [], [], []
        for track in self.tracks:
            if track.id:
                continue
            is_gone = final or track.missing_s > max(COAST_S, 1.5 * self.step_s)
            has_lasted = track.last_s - track.first_s >= TRIAL_S
            if not (is_gone or has_lasted):
                continue
            # What flickers up and is gone, without going a way of its own, is a piece of something else.
            flickered = not (final or has_lasted) and (track.travel <= MIN_TRAVEL or track.was_crowded)
            # One that is gone can earn no more, so it needs credit only as far as it kept close to other tracks.
            credit_needed = CLEAR * crowding(track) if is_gone else CLEAR
            if not flickered and track.credit >= credit_needed and self.may_be_real(track):
                confirmed.append(track)
                rejoinable.append(track)
            elif _is_due_a_try(track):
                rejoinable.append(track)
            if is_gone:
                expired.append(track)
        fragments = [one for one in expired if one.strong_hits > 1 and one.credit > CLEAR / 3 and not one.parked]
        return Verdict(rejoinable, sorted(confirmed, key=lambda track: -track.score_sum), expired, fragments)

    def is_likely(self, track: Track) -> bool:
        """Whether it is worth drawing and classifying, even before it is confirmed."""
        return track.credit > -CLEAR / 2 and bool(track.id or self.may_be_real(track, min_hits=1))

    def may_be_real(self, track: Track, min_hits: int = MIN_HITS) -> bool:
        if track.strong_hits < min_hits or is_nested(track):
            return False
        if track.hits - track.guessed < max(min_hits, RECOGNISED * track.hits):
            return guesses.is_vouched_for(track, self.traffic, self.size)
        if track.travel > MIN_TRAVEL:
            return True
        score = min(track.recent_score, track.mean_score)
        is_sure = score >= self.standing_conf[track.votes.argmax()]
        if not (is_sure or (score >= DIM_SCORE and self._is_in_a_parked_row(track))):
            return False
        if track.walks:
            return True
        # A vehicle that stands in a parked one's place is what shows of that one.
        return not (shares_within(boxes_of([track]), boxes_of(parked_vehicles(self.tracks))) > IN_PLACE).any()

    def _is_in_a_parked_row(self, track: Track) -> bool:
        """No score tells a faint parked car from a sign or a shop front, but cars park beside others of their size."""
        if track.walks or not track.parked:
            return False
        # A track begins at a good box, so its score flatters what had long stood there too faint to start one.
        if track.resting_s < track.stood_s:
            return False
        return any(
            abs(other.centre - track.centre) < BESIDE * other.size and 1 / ALIKE < other.size / track.size < ALIKE
            for other in parked_vehicles(self.tracks)
            if other.travel <= MIN_TRAVEL  # or a bin by the kerb would be vouched for by the first car to wait there
        )


def _is_due_a_try(track: Track) -> bool:
    """A lost road user may come back too faint to stand on its own, so each track has one try in any case.

    What shows of someone who waits behind a sign may have begun before they were lost, so a walker has more.
    """
    if track.tried_s is None:
        return track.strong_hits > 1 and track.credit > -CLEAR / 2
    return track.walks and track.credit >= CLEAR and track.last_s - track.tried_s >= TRIAL_S


def parked_vehicles(tracks: list[Track]) -> list[Track]:
    return [track for track in tracks if track.id and track.parked and not track.walks]
