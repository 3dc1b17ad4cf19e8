import random
from collections import Counter

import pytest

from gazed.drivers.trackers.neon.clock import PhoneClock, StreamClock


def test_echoes_follow_drift_through_slow_answers_and_a_setting_of_the_clock():
    clock, rng = PhoneClock(counts := Counter()), random.Random(1)
    for number in range(4000):
        asked_us = number * 125_000
        offset_us = -1_800_000_000_000_000 + asked_us // 20_000 + 700_000 * (number >= 2000)  # 50 ppm.
        there_us, back_us = (1000 + round(rng.expovariate(1 / mean_us)) for mean_us in (2000, 6000))
        clock.echo(asked_us, (asked_us + there_us - offset_us) // 1000, asked_us + there_us + back_us)
        assert clock.offset_us == pytest.approx(offset_us, abs=1000 if number % 2000 > 32 else 30_000)
    assert counts["clock_restarts"] == 1


def test_ticks_are_dated_across_their_wrap_and_never_by_a_guess():
    phone = PhoneClock(Counter())
    phone.offset_us = -5_000_000
    clock = StreamClock(phone, 90_000)
    assert clock.date(0, 1_000_000) is None
    clock.report(2**32 - 900, 6_000_000)
    phone.offset_us = 0  # The phone's clock is set before its next report.
    assert clock.date(900, 1_050_000) == (1_020_000, 6_020_000)
    assert clock.date(900, 1_019_000) == (1_019_000, 6_020_000)
    assert clock.date(900, 4_000_000) is clock.date(90_000, 1_050_000) is None
    clock.report(900, 1_020_000)
    assert clock.date(2**32 - 900, 1_050_000) == (1_000_000, 1_000_000)
