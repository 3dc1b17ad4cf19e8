import json

import pytest

from gazed.client import Change, Stimulus
from gazed.daemon.outputs.lsl.clock import ReplayOffset
from gazed.daemon.outputs.lsl.translation import Translator
from gazed.models.pipeline.inputs import Trial


def told(events, *keys):
    return [(t_us, *(json.loads(text)[key] for key in keys)) for t_us, text in events]


@pytest.mark.parametrize(("phase", "t_us"), [("appeared", 5), ("seen", 9), ("gone", 9)])
def test_only_a_changes_appearance_is_dated_back(phase, t_us):
    change = Change(t_us=9, phase=phase, id=1, stimulus="a", showing=1, rect=(0, 0, 1, 1), start_us=5)
    assert told(Translator().events(change), "topic") == [(t_us, "change")]


def test_each_showing_starts_and_ends_once_whatever_scrolls_or_covers_it():
    translator, page = Translator(), Stimulus(t_us=1, stimulus="page", showing=1)
    messages = [
        page,
        Stimulus(t_us=2, stimulus="page", showing=1, rect=(0, -50, 10, 100)),
        Stimulus(t_us=3, stimulus="dialog", showing=2, under=(page,)),
        Stimulus(t_us=4, stimulus="page", showing=1),
        Stimulus(t_us=5, stimulus="page", showing=1, epoch=1),
    ]
    assert told((event for it in messages for event in translator.events(it)), "stimulus", "phase") == [
        (1, "page", "start"), (3, "dialog", "start"), (4, "dialog", "end"), (5, "page", "end"), (5, "page", "start"),
    ]  # fmt: skip


def test_a_trial_ends_where_the_next_begins_and_carries_its_values():
    translator, easy, hard = Translator(), Trial(1, 1, "a", {"level": 1}), Trial(3, 3, "a", {"level": 2})
    events = [it for t_us, trial in enumerate((None, easy, easy, hard)) for it in translator.trial_events(trial, t_us)]
    assert told(events, "phase", "values") == [
        (1, "start", easy.values),
        (3, "end", easy.values),
        (3, "start", hard.values),
    ]


def test_a_replay_keeps_its_intervals_catches_up_after_a_pause_and_never_goes_back():
    replay = ReplayOffset()

    def stamp(file_us, present_us, epoch=1, is_playing=True):
        replay.follow(file_us, present_us, epoch, is_playing=is_playing)
        return file_us + replay.offset_us

    assert [stamp(0, 1000), stamp(20, 1023), stamp(40, 1041)] == [1000, 1020, 1040]
    assert [stamp(40, 1050, is_playing=False), stamp(40, 2000), stamp(60, 2025)] == [1050, 2000, 2020]
    assert [stamp(900, 2030), stamp(0, 2031, epoch=2), stamp(20, 2032, epoch=2)] == [2860, 2860, 2880]
