"""A remote tracker's calibration dialogue. iView X chooses and accepts the points; we show them."""

import asyncio
import re
from collections.abc import Callable

from ....client.protocol.envelope import Point
from ....client.protocol.errors import GazedError
from ....models.geometry.screen import Size
from ...tracker import Target
from .protocol import Notice

ANSWER_S = 3.0
POINT_S = 30.0
_AUTO_ACCEPT = "ET_CPA 2 1"  # A tracker may still wait for ET_ACC at the first point.
NO_TARGET = "gazed validation ended"
_TARGET = re.compile(r"gazed target (\d{1,6}) (\d{1,6}) of ([1-9]\d{1,5}) ([1-9]\d{1,5})( on backdrop)?", re.ASCII)


def target_remark(target: Target | None) -> str:
    """Return the remark that tells iView X's recording, and the simulator, of a validation's target or its end."""
    if target is None:
        return NO_TARGET
    text = "gazed target {:.0f} {:.0f} of {} {}".format(*target.at, *target.screen_px)
    return f"{text} on backdrop" if target.on_backdrop else text


def remarked_target(text: str) -> Target | None:
    """Return the target that a remark names, if it names one."""
    if not (found := _TARGET.fullmatch(text)):
        return None
    x, y, width, height = map(int, found.groups()[:4])
    return Target((x, y), (width, height), on_backdrop=bool(found[5]))


def opening_commands(points: int, area_px: Size) -> tuple[str, ...]:
    """Return the commands that start a calibration on a screen of this size."""
    return "ET_CSZ {} {}".format(*area_px), _AUTO_ACCEPT, f"ET_CAL {points}"


async def follow_calibration(notices: asyncio.Queue[Notice], show: Callable[[int, Point], None]) -> None:
    """Call `show` with each target's turn, from 1, and position, until iView X has finished. Raises GazedError."""
    positions: dict[int, Point] = {}
    seen: list[int] = []
    try:
        async with asyncio.timeout(ANSWER_S) as timeout:
            while True:
                name, arguments = await notices.get()
                match name, [int(number) for number in arguments if number.isdecimal() and len(number) < 6]:
                    case "ET_PNT", [number, x, y]:
                        positions[number] = x, y
                    case "ET_CHG", [number]:
                        if number not in positions:
                            raise GazedError(f"iView X did not say where point {number} is. Try again")
                        seen += [number] * (number not in seen)  # The order may be random.
                        show(len(seen), positions[number])
                        timeout.reschedule(asyncio.get_running_loop().time() + POINT_S)
                    case "ET_BRK", _ if seen:  # Before any point, it is the echo of an earlier cancelling.
                        raise GazedError("the calibration was cancelled in iView X")
                    case "ET_FIN", _ if seen:
                        return
    except TimeoutError:
        if seen:
            raise GazedError(f"point {len(seen)} was not accepted in {POINT_S:g} s. Are the eyes tracked?") from None
        raise GazedError("iView X did not start to calibrate. Is it running, with remote commands enabled?") from None
