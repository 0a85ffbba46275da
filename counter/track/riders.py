"""Join a rider's box to the box of what is ridden."""

import numpy as np

from counter.core.boxes import Array, Detections, extents, iou
from counter.track.roles import Roles

TWINS = 0.55  # the IoU of two boxes around one object


class Merger:
    """Joins boxes that are one road user. A box that is merged away is left with no votes."""

    def __init__(self, found: Detections, strong: Array, roles: Roles) -> None:
        self.xyxy, self.score, self.classes, self.colour, self.features = (
            column.copy() for column in (found.xyxy, found.score, found.class_id, found.colour, found.features)
        )
        self.strong, self._roles = strong, roles
        self.votes = np.eye(len(roles.names))[found.class_id] * found.score[:, None]

    def mount_riders(self, parked_xyxy: Array) -> None:
        roles = self._roles
        people = np.flatnonzero(roles.person[self.classes])
        mounts = np.flatnonzero((roles.two_wheeler | roles.vehicle)[self.classes])
        if len(mounts) and len(parked_xyxy):
            mounts = mounts[iou(self.xyxy[mounts], parked_xyxy).max(axis=1) < 0.6]
        if not len(people) or not len(mounts):
            return
        person, mount = self.xyxy[people, None], self.xyxy[mounts]
        width, height = extents(mount).T
        off_centre = abs(person[..., 0] + person[..., 2] - mount[:, 0] - mount[:, 2]) / 2 / width
        head, feet = ((person[..., side] - mount[:, 1]) / height for side in (1, 3))  # 0 at its top, 1 on the ground
        seated = (off_centre < 0.4) & (head < 0.15) & (head > -2) & (feet - head > 0.45)
        seated &= (feet > 0.05) & (feet < 1.1)  # from the front, a rider's box ends at the handlebars
        # A car so narrow that one person sticks out of most of it is a scooter.
        scooter = (extents(person)[..., 0] > 0.42 * width) & (off_centre < 0.25) & (head < -0.15) & (feet < 0.8)
        seated &= roles.two_wheeler[self.classes[mounts]] | scooter
        for row in np.flatnonzero(seated.any(axis=1))[::-1]:  # the strongest person last, so its colours stay
            misfit = np.where(seated[row], off_centre[row] - 0.1 * np.log(self.score[mounts]), np.inf)
            rider, ridden = people[row], mounts[misfit.argmin()]
            if roles.vehicle[self.classes[ridden]]:
                self.votes[ridden, roles.two_wheeler.argmax()] += self.score[rider]
            self.colour[ridden], self.features[ridden] = self.colour[rider], self.features[rider]
            self._merge(rider, ridden)

    def join_twins(self) -> None:
        """A car's box and a two-wheeler's around the same thing."""
        cycles = np.flatnonzero(self._roles.two_wheeler[self.classes])
        cars = np.flatnonzero(self._roles.vehicle[self.classes])
        if len(cycles) and len(cars):
            overlap = iou(self.xyxy[cars], self.xyxy[cycles])
            for row in np.flatnonzero(overlap.max(axis=1) > TWINS):
                self._merge(cars[row], cycles[overlap[row].argmax()])

    def _merge(self, gone: int, kept: int) -> None:
        both = self.xyxy[[gone, kept]]
        self.xyxy[kept] = [*both[:, :2].min(axis=0), *both[:, 2:].max(axis=0)]
        self.score[kept] = max(self.score[kept], self.score[gone])
        self.strong[kept] |= self.strong[gone]
        self.votes[kept] += self.votes[gone]
        self.votes[gone] = 0
