"""The live window."""

import os
import subprocess
import sys

import cv2

from counter.core.boxes import Image

TITLE = "counter (q to stop)"


def display_works() -> bool:
    """OpenCV aborts the process when it cannot reach a display, so another process tries first."""
    if sys.platform != "linux":
        return True
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    trial = [sys.executable, "-c", "import cv2, os; cv2.namedWindow('counter'); os._exit(0)"]
    try:
        return subprocess.run(trial, capture_output=True, timeout=10).returncode == 0
    except subprocess.TimeoutExpired:
        return False


class Window:
    """Shows frames, until q is pressed or it is closed."""

    def __init__(self) -> None:
        self.dismissed = False
        self._open = self._was_visible = False

    def show(self, image: Image | None) -> None:
        """Show `image`, or with None only answer the keyboard."""
        if self.dismissed:
            return
        if image is not None:
            if not self._open:
                cv2.namedWindow(TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)
                cv2.resizeWindow(TITLE, image.shape[1], image.shape[0])
                self._open = True
            cv2.imshow(TITLE, image)
        if self._open:
            key = cv2.waitKey(1)
            # On macOS the window has no button to close it, and is invisible only when minimised.
            visible = sys.platform == "darwin" or cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) >= 1
            self.dismissed = key in (ord("q"), ord("Q"), 27) or (self._was_visible and not visible)
            self._was_visible = visible

    def close(self) -> None:
        if self._open:
            cv2.destroyAllWindows()
