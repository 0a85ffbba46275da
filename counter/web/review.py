"""Which events deserve a look first."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator

from counter.store.corrections import StoredEvent
from counter.track.tracker import RoadUser

LOW_CONFIDENCE = 0.5  # mean score over the track
LEAST_CLASS_SHARE = 0.8  # of the vote; below it, the class may be wrong
BRIEF_S = 1.5  # few road users pass through the picture so fast
TURN_BACK_S = 3.0  # a second crossing this soon is more likely a wavering box than a turn


def review_priority(user: RoadUser, repeated: bool) -> tuple[float, list[str]]:
    """A score that only orders events, and the reasons in words. Any reason outranks none."""
    reasons = {
        "crossed again within seconds": repeated,
        "seen only briefly": user.last_s - user.first_s < BRIEF_S,
        "low confidence": user.score < LOW_CONFIDENCE,
        "class uncertain": user.class_share < LEAST_CLASS_SHARE,
        "track was broken": user.rejoins > 0,
    }
    found = [reason for reason, holds in reasons.items() if holds]
    return len(found) + (2 - user.score - user.class_share) / 2, found


def with_repeats(events: Iterable[StoredEvent]) -> Iterator[tuple[StoredEvent, bool]]:
    """Each of one border's events, and whether its road user crossed that border just before or just after."""
    recent: OrderedDict[int, tuple[StoredEvent, bool]] = OrderedDict()  # each track's latest, oldest first
    for event in events:
        while recent and next(iter(recent.values()))[0].time_s < event.time_s - TURN_BACK_S:
            yield recent.popitem(last=False)[1]
        if before := recent.pop(event.track, None):
            yield before[0], True
        recent[event.track] = event, before is not None
    yield from recent.values()
