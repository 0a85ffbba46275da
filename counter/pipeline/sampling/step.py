"""What the frame sampler gives for each look, and the state that it can be taken up from."""

from dataclasses import dataclass
from typing import NamedTuple

from counter.core.boxes import Array, Detections, Image
from counter.pipeline.look import Look
from counter.pipeline.motion.motion_model import MotionModel
from counter.pipeline.sampling.backtracking import Boost
from counter.video.frame import Frame

NEVER_S = -1e9  # the time of what has not yet happened
NO_BOOST = Boost(NEVER_S, 0)


@dataclass(frozen=True)
class SamplerState:
    """What is carried from one look to the next. It is never changed in place, so each look keeps its own."""

    motion: MotionModel
    detected_picture: Image  # the motion picture, each part as it was when the network last saw it
    candidates: Detections  # filled in when the look's result comes
    whole_s: float = NEVER_S  # when the network last saw the whole picture
    probed_s: float = NEVER_S  # when it last did so at the largest input size
    boost: Boost = NO_BOOST
    earlier_mask: Array | None = None  # after a carried look, the foreground of the one before, where its boxes lie
    mean: Array | None = None  # see `enhance.running_mean`


class Step(NamedTuple):
    """A look that is ready for the tracker."""

    look: Look
    frames: list[Frame]  # since the last look, its own last of all
    state: SamplerState
    own_frame: Frame  # never shrunk
