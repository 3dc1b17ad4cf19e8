"""`gazed simulate`."""

from pathlib import Path
from typing import Literal

import click

from .options import addresses_option


@click.command()
@click.option("--listen", default="127.0.0.1:4444", show_default=True, help="The UDP address that takes commands.")
@click.option("--send-to", default="127.0.0.1:5555", show_default=True, help='Where samples go, or "sender".')
@click.option("--pty", is_flag=True, help="Be a serial tracker on a new pseudo-terminal, in place of UDP.")
@click.option("--space", type=click.Choice(["scene", "screen"]), default="scene", help="Head-mounted, or remote.")
@click.option("--rate", "rate_hz", type=click.IntRange(1, 2000), default=50, show_default=True, help="In Hz.")
@click.option("--eyes", type=click.IntRange(1, 2), default=1, show_default=True)
@click.option("--offset-px", nargs=2, type=click.IntRange(-999, 999), default=(0, 0), help="An error in all its gaze.")
@click.option("--camera", metavar="HOST:PORT", help="Also serve the scene camera here, as an MJPEG stream.")
@click.option("--latency-ms", type=click.FloatRange(0, 5000), default=80, show_default=True, help="Of its frames.")
@click.option(
    "--scene", default="free_head", show_default=True, help="Or chin_rest, small, near, hard, projector, close_monitor."
)
@click.option("--screen", metavar=":N", help="Watch this X display, in place of the slides.")
@click.option("--save-pictures", type=click.Path(file_okay=False, path_type=Path), help="A folder for the slides.")
@click.option("--seed", type=int, default=1, show_default=True)
@click.option("--seconds", type=click.FloatRange(0, 1e9), help="Stop after this long.")
@addresses_option
def simulate(
    listen: str,
    send_to: str,
    pty: bool,
    space: Literal["scene", "screen"],
    rate_hz: int,
    eyes: Literal[1, 2],
    offset_px: tuple[int, int],
    camera: str | None,
    latency_ms: float,
    scene: str,
    screen: str | None,
    save_pictures: Path | None,
    seed: int,
    seconds: float | None,
    print_addresses: bool,
) -> None:
    """Be an iView X tracker, for gazed or any other client."""
    import asyncio
    import json
    from contextlib import suppress

    import cv2
    from PIL import Image

    from ..daemon.lifecycle import running, signalled
    from ..drivers.clock import now_us
    from ..drivers.part import Part
    from ..drivers.simulation.filming import Filming, MjpegStream
    from ..drivers.simulation.iview import IViewX
    from ..drivers.simulation.mirror import Mirror
    from ..drivers.simulation.pictures import demo_pictures
    from ..drivers.simulation.scenes import SCENES
    from ..drivers.simulation.tracker import PtyTracker, UdpTracker
    from ..drivers.simulation.world import World
    from .serving import run_and_exit

    if scene not in SCENES:
        raise click.BadParameter(f"the scenes are {', '.join(SCENES)}", param_hint="--scene")
    pictures = demo_pictures()
    if save_pictures:
        save_pictures.mkdir(parents=True, exist_ok=True)
        for id, rgb in pictures.items():
            with suppress(FileExistsError), (save_pictures / f"{id}.png").open("xb") as file:
                Image.fromarray(rgb).save(file, "png", compress_level=1)

    async def main() -> None:
        zero_us, stop = now_us(), signalled()
        if screen is None:
            await serve(World(pictures, seed=seed, scene=SCENES[scene]), zero_us, stop)
            return
        mirror = Mirror(screen, zero_us, lambda size_px: World({}, seed=seed, scene=SCENES[scene], screen_px=size_px))
        async with running([mirror]):
            await serve(await mirror.world(), zero_us, stop)

    async def serve(world: World, zero_us: int, stop: asyncio.Event) -> None:
        iview = IViewX(world, space=space, rate_hz=rate_hz, eyes=eyes, owns_screen=screen is None, offset_px=offset_px)
        target = None if send_to == "sender" else send_to
        tracker = PtyTracker(iview, zero_us) if pty else UdpTracker(iview, zero_us, listen, target)
        stream = MjpegStream(camera) if camera else None
        filming: list[Part] = [stream, Filming(world, zero_us, stream.offer, latency_ms)] if stream else []
        async with running([tracker, *filming]):
            if print_addresses:
                click.echo(
                    json.dumps({"tracker": tracker.address, "camera": stream and stream.url, "zero_us": zero_us})
                )
            else:
                click.echo(f"A simulated iView X at {tracker.address}" + ("" if pty else f", sending to {send_to}"))
                click.echo(f"Its scene camera is at {stream.url}\n" if stream else "", nl=False)
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), seconds)

    cv2.setNumThreads(1)  # On a busy machine, its threads wait for each other and make frames late.
    run_and_exit(main)
