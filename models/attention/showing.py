"""Attention during one showing of one picture: region events, changes, statistics, predictions and maps."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from operator import attrgetter

from ...client.protocol.attention import Change, Prediction, RegionEvent, Stats
from ...client.protocol.envelope import Message, Point
from ..changes.findings import Findings, Spot
from ..grid import Map
from ..pipeline.inputs import NO_PIXELS, Picture, Saliency
from . import changes
from .agreement import Agreement
from .drawing import Drawing
from .ledger import Ledger, Totals
from .maps import likeliest_targets
from .region_tally import RegionTally
from .scanpath import CountedFixation, Scanpath
from .scoring import Scoring
from .view import View
from .visits import LOST_US, MARGIN_DEG, UNPLACED_US, Phase, Visit

_PICTURE_WIDTH_DEG = 33.0  # Assumed until `set_scale` is called.
# These statistics are in degrees, or count what lies within one.
_NEED_THE_SCALE = (
    "saccade_mean_deg", "saccade_sd_deg", "scanpath_deg", "precision_rms_deg", "coverage", "saliency_seen",
    "near_depth_edge",
)  # fmt: skip


class Showing:
    """Feed it samples and fixations in order, in image pixels, and publish what it returns.

    Nothing outlives it, so nothing carries over to the next picture or participant. `t_us` is the stream's present
    time, which the returned messages carry.
    """

    def __init__(
        self,
        number: int,
        picture: Picture,
        start_us: int,
        *,
        dwell_us: int = 500_000,
        interim: bool = True,
        change_ids: Iterator[int] | None = None,
    ) -> None:
        """Without `interim` it gives no predictions and only the final statistics, at a third less cost."""
        self._interim = interim
        self.number = number
        self.picture = picture
        self.start_us = start_us
        self.saliency: Saliency | None = None  # The newest.
        self._px_per_degree = picture.size_px[0] / _PICTURE_WIDTH_DEG
        self.scale_is_rough = True
        self._ledger = Ledger(start_us)
        self._scanpath = Scanpath(start_us, picture.size_px)
        self._regions = RegionTally(start_us, picture.size_px, dwell_us, self._announce)
        self._regions.set(start_us, picture.regions)
        self._announced: list[tuple[Phase, str, int, int, bool]] = []
        self._changes = changes.Changes(change_ids or count(1))
        self._scoring = Scoring()
        self._drawing = Drawing(picture.size_px, self._scanpath, blank=picture.digest == NO_PIXELS)
        self._open: tuple[int, Totals] | None = None  # A fixation's id, and the totals at its first sample.

    @property
    def view(self) -> View:
        """What of the picture can be seen."""
        return self._drawing.view

    def set_view(self, view: View) -> None:
        """Say what of the picture can be seen from now on."""
        self._drawing.set_view(view)

    @property
    def px_per_degree(self) -> float:
        """In the picture's pixels. It is a guess while `scale_is_rough`."""
        return self._px_per_degree

    def set_scale(self, px_per_degree: float | None, *, rough: bool = False) -> None:
        """Take the picture's pixels to a degree. None, or anything else that is no scale, keeps the last one."""
        if px_per_degree is not None and 0 < px_per_degree < math.inf:
            self._px_per_degree = px_per_degree
            # Fixations that were counted at a rough scale stay in the sums.
            self.scale_is_rough = rough or (self.scale_is_rough and self._scanpath.count > 0)

    def set_saliency(self, saliency: Saliency, prediction_weights: tuple[float, ...]) -> None:
        """Take the picture's newest maps, and the weights to predict with. Fixations that had none are scored too."""
        self.saliency, agreement = saliency, Agreement(saliency, self.picture.size_px)
        self._scoring.add(agreement)
        self._drawing.add_saliency(agreement.map, agreement.rect, prediction_weights)

    def set_blind_weights(self, prediction_weights: tuple[float, ...]) -> None:
        """Take the weights to predict with while the picture has neither pixels nor a saliency map."""
        self._drawing.set_blind_weights(prediction_weights)

    def set_picture(self, t_us: int, picture: Picture) -> list[Message]:
        """Take other pixels, or regions that passed `check_regions`. Returns a `leave` for each visit cut short."""
        before, self.picture = self.picture, picture
        if picture.size_px != before.size_px:
            self._scanpath.resize(picture.size_px)
            self._regions.resize(picture.size_px)
            self._drawing.resize(picture.size_px, blank=picture.digest == NO_PIXELS != before.digest)
        if picture.regions != before.regions:
            self._regions.set(t_us, picture.regions)
        return self._region_events(t_us)

    def note_findings(self, findings: Findings) -> list[Message]:
        """Take what has happened to the pixels, and return the `change` messages."""
        t_us = max(findings.t_us, self.start_us)
        self._drawing.note_findings(findings, self._px_per_degree)
        for rect in (*(it.rect for it in findings.scrolls), *findings.stirred):
            self._regions.note_change(self._regions.touched_by(rect), t_us)
        for names in (*map(self._regions_of, findings.appeared), findings.stirred_regions):
            self._regions.note_change(names, t_us)
        return self._change_events(t_us, self._changes.apply(findings, t_us))

    def sample(self, t_us: int, valid: bool, x: float | None, y: float | None) -> Sequence[Message]:
        """Take a sample, whose position is None unless it is on the picture. Returns region events and changes seen."""
        self._ledger.add(t_us, valid, x, y, self._px_per_degree)
        messages: Sequence[Message] = ()
        if self._changes.unseen and x is not None and y is not None:
            messages = self._change_events(t_us, self._changes.look(t_us, x, y, self._px_per_degree, self.view))
        if not self._regions.regions:
            return messages
        if x is None or y is None:
            self._regions.visits.miss(t_us, UNPLACED_US if valid else LOST_US)
        else:
            self._regions.visits.place(t_us, x, y, MARGIN_DEG * self._px_per_degree)
        return [*messages, *self._region_events(t_us)] if self._announced else messages

    def tick(self, t_us: int) -> list[Message]:
        """Note that time has passed without a sample. Returns a `leave` for each visit that the silence ends."""
        self._regions.visits.miss(t_us, LOST_US)
        return self._region_events(t_us)

    def fixation_started(self, t_us: int, id: int, start_us: int, x: float, y: float) -> list[Message]:
        """Return the prediction of the fixation after this one, if there is anything to predict from yet."""
        self._open = id, self._ledger.at(start_us)
        self._drawing.begin_fixation(x, y)
        if not self._interim or (density := self.map("map.prediction")) is None:
            return []
        names = (region.name for region in self._regions.regions)
        prediction = Prediction(
            t_us=t_us,
            stimulus=self.picture.id,
            showing=self.number,
            fixation=id,
            targets=likeliest_targets(density, self.picture.size_px, self._px_per_degree),
            regions=dict(zip(names, self._regions.weigh(density), strict=True)),
        )
        return [prediction]

    def fixation_ended(
        self, t_us: int, id: int, start_us: int, end_us: int, x: float, y: float, corner: Point = (0, 0)
    ) -> list[Message]:
        """Count a fixation, and return the statistics so far. `corner` is the screen's, in image pixels."""
        first, last = self._ledger.at(start_us), self._ledger.at(end_us)
        if self._open and self._open[0] == id:
            first = self._open[1]  # The ledger forgets, and a fixation may be long.
        else:  # It had no place on the picture when it started.
            self._drawing.begin_fixation(x, y)
        self._open = None
        steps, squares = last.steps - first.steps, last.squared_steps_deg2 - first.squared_steps_deg2
        self._push(CountedFixation(start_us, end_us, x, y, self._px_per_degree, steps, squares, corner))
        return [self._stats(t_us, t_us, final=False)] if self._interim else []

    def finish(self, t_us: int, end_us: int) -> list[Message]:
        """Return the end of each open visit and change, and the final statistics, which omit all after `end_us`."""
        end_us = max(end_us, self.start_us)
        while self._scanpath.latest and self._scanpath.latest[-1].end_us > end_us:
            fixation = self._pop()
            if fixation.start_us < end_us:
                self._push(self._clipped(fixation, end_us))
        self._regions.close(end_us)
        gone = self._change_events(t_us, self._changes.close())
        return [*self._region_events(t_us), *gone, self._stats(t_us, end_us, final=True)]

    def counted_until_us(self, start_us: int, end_us: int) -> int | None:
        """Return up to when the statistics count a fixation on the picture, or None if they leave it out.

        A showing's end cuts the fixation that spans it, and one that is noticed late takes later ones back.
        """
        latest = self._scanpath.latest
        if latest and start_us < latest[0].start_us and self._scanpath.count > len(latest):
            return end_us  # Too long ago to have been touched.
        index = bisect_left(latest, start_us, key=attrgetter("start_us"))
        return latest[index].end_us if index < len(latest) and latest[index].start_us == start_us else None

    def map(self, topic: str) -> Map | None:
        """Return the map of a `map.*` topic, or None while there is nothing to make it from."""
        return self._drawing.map(topic, self._px_per_degree)

    def _push(self, fixation: CountedFixation) -> None:
        self._scanpath.push(fixation)
        self._regions.count(fixation, 1)
        self._scoring.push(fixation)
        self._drawing.note_scanpath(fixation)

    def _pop(self) -> CountedFixation:
        fixation = self._scanpath.pop()
        self._regions.count(fixation, -1)
        self._scoring.pop()
        self._drawing.note_scanpath(None)
        return fixation

    def _clipped(self, fixation: CountedFixation, end_us: int) -> CountedFixation:
        kept, all_of_it = self._ledger.at(end_us), self._ledger.at(fixation.end_us)
        return replace(
            fixation,
            end_us=end_us,
            steps=fixation.steps - (all_of_it.steps - kept.steps),
            squared_steps_deg2=fixation.squared_steps_deg2 - (all_of_it.squared_steps_deg2 - kept.squared_steps_deg2),
        )

    def _stats(self, t_us: int, end_us: int, *, final: bool) -> Stats:
        totals, fields = self._ledger.at(end_us), self._scanpath.fields() | self._scoring.fields()
        fields["saliency_seen"] = self._drawing.saliency_seen(self._px_per_degree)
        if self.scale_is_rough:
            fields |= dict.fromkeys(_NEED_THE_SCALE)
        return Stats(
            t_us=t_us,
            stimulus=self.picture.id,
            showing=self.number,
            final=final,
            start_us=self.start_us,
            duration_us=end_us - self.start_us,
            samples=totals.samples,
            data_loss=totals.lost / totals.samples if totals.samples else None,
            on_picture=totals.on_picture / totals.samples if totals.samples else None,
            regions=self._regions.stats(self.map("map.saliency")),
            **fields,
        )

    def _announce(self, phase: Phase, region: str, visit: Visit, changed: bool) -> None:
        self._announced.append((phase, region, visit.start_us, visit.last_us, changed))

    def _regions_of(self, spot: Spot) -> tuple[str, ...]:
        return self._regions.touched_by(spot.rect) if spot.regions is None else spot.regions

    def _change_events(self, t_us: int, phases: Iterable[tuple[changes.Phase, changes.Unseen]]) -> list[Message]:
        messages: list[Message] = [
            Change(
                t_us=t_us,
                phase=phase,
                id=change.id,
                stimulus=self.picture.id,
                showing=self.number,
                rect=change.spot.rect,
                start_us=change.start_us,
                regions=self._regions_of(change.spot),
                key=change.spot.key if self.picture.digest == NO_PIXELS else None,
            )
            for phase, change in phases
        ]
        self._drawing.set_news([change.spot.rect for change in self._changes.unseen.values()])
        return messages

    def _region_events(self, t_us: int) -> list[Message]:
        announced, self._announced = self._announced, []
        return [
            RegionEvent(
                t_us=t_us,
                stimulus=self.picture.id,
                showing=self.number,
                region=region,
                phase=phase,
                start_us=start_us,
                dwell_us=last_us - start_us,
                changed=changed,
            )
            for phase, region, start_us, last_us, changed in announced
        ]
