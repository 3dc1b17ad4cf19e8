"""Free viewing in PsychoPy: a cross, then a picture, for each file. gazed is told when each flip really happened.

    python psychopy_experiment.py p01 pictures/*.jpg

It needs PsychoPy and gazed-client. For a daemon on another computer, see docs/experiments.md.
"""

import argparse
from pathlib import Path

from psychopy import core, event, logging, visual

from gazed.client import Client

CROSS_S, PICTURE_S = 0.5, 3.0
clock = logging.defaultClock  # What `win.flip()` reads. It starts at 0 with PsychoPy, so it is never the daemon's.


def clock_offset_us(gazed):
    """Return what to add to PsychoPy's time for the daemon's. It errs by half of the quickest round trip at most."""
    trips = []
    for _ in range(20):
        sent_s, daemon_us, answered_s = clock.getTime(), gazed.time()["t_us"], clock.getTime()
        trips.append((answered_s - sent_s, daemon_us - (sent_s + answered_s) / 2 * 1e6))
    return min(trips)[1]


def run_trial(gazed, win, number, path):
    visual.ShapeStim(win, vertices="cross", size=24, fillColor="white", lineColor=None).draw()
    cross_s = win.flip()

    # Whatever takes time is done under the cross. Two computers' clocks drift apart, so each trial compares them anew.
    offset_us = clock_offset_us(gazed)
    file, picture = path.read_bytes(), visual.ImageStim(win, str(path))
    picture.size = picture.size * min(1, *(win.size / picture.size))
    rect = [*(win.size - picture.size) / 2, *picture.size]  # PsychoPy counts from the centre, gazed from the top left.
    picture.draw()
    core.wait(cross_s + CROSS_S - clock.getTime())

    onset_s = win.flip()
    gazed.mark("trial start", {"trial": number, "picture": path.name}, t_us=onset_s * 1e6 + offset_us)
    gazed.show(path.stem, file, rect=rect, content="photo", t_us=onset_s * 1e6 + offset_us)
    core.wait(onset_s + PICTURE_S - clock.getTime())

    end_s = win.flip()
    gazed.hide(t_us=end_s * 1e6 + offset_us)
    gazed.mark("trial end", {"trial": number}, t_us=end_s * 1e6 + offset_us)


def main():
    parser = argparse.ArgumentParser(description="Show pictures and record gaze. Escape stops after the present one.")
    parser.add_argument("participant")
    parser.add_argument("pictures", nargs="+", type=Path)
    arguments = parser.parse_args()
    with Client() as gazed, visual.Window(fullscr=True, units="pix", color="grey", checkTiming=False) as win:
        gazed.screen(size_px=win.size)
        gazed.record_start(arguments.participant)
        try:
            for number, path in enumerate(arguments.pictures, 1):
                run_trial(gazed, win, number, path)
                if event.getKeys(["escape"]):
                    break
        finally:
            gazed.hide()
            print(gazed.record_stop()["path"])


if __name__ == "__main__":
    main()
