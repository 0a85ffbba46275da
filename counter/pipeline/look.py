"""A look is a frame that is examined. Motion is measured at every one; the network runs where the picture changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from counter.core.boxes import Array, Detections
from counter.track.flow import Flow


@dataclass(frozen=True)
class Look:
    """All that the later stages need from one frame. Tuning and fitting replay these."""

    time_s: float
    gap_s: float  # unobserved time just before it
    thumbnail: Array
    keyframe: int | None  # the checksum of the latest, if one came since the last look
    input_size: int
    candidates: Detections  # before NMS
    flow: Flow
    enhanced: bool = False
    probe: bool = False  # at the largest input size, to see what the usual one misses
    hurried: bool = False  # at a smaller input size than was wanted, as a camera's frames were waiting
    carried: bool = False  # the network rested, so the candidates are the last look's, and flow must move them on
    crops: Sequence[Array] = ()  # of a carried look: the boxes in which the network ran all the same
    fresh: Detections = field(default_factory=Detections.none)  # its candidates there
    rotation_scores: tuple[float, ...] = ()  # at a trial: see `orientation`
