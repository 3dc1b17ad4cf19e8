"""`gazed demo`."""

from pathlib import Path

import click

from .options import addresses_option, config_options


@click.command()
@click.option("--seconds", type=click.FloatRange(0, 1e9), help="Stop after this long. Otherwise press Ctrl-C.")
@click.option("--seed", type=int, default=1, help="Another seed gives another viewer.")
@config_options
@addresses_option
def demo(
    seconds: float | None, seed: int, config_file: Path | None, overrides: tuple[str, ...], print_addresses: bool
) -> None:
    """Serve a simulated viewer, with no hardware.

    A simulated iView X tracker and scene camera watch a slide show. Its second slide is a dashboard that scrolls,
    and raises one alert that goes unseen and one that is seen. The pictures that a client shows, updates and stacks
    replace the slides, until the client forgets them.
    """
    import logging

    from ..daemon.config.loading import load_config
    from ..daemon.sources.demo import DEMO_SETTINGS
    from ..daemon.wiring import demo_service
    from .serving import run_and_exit, serve, start_logging
    from .summary import Summary

    config = load_config(config_file, overrides, defaults=DEMO_SETTINGS)

    async def main() -> None:
        service = demo_service(config, seed=seed, seconds=seconds)
        if not print_addresses:
            service.add(Summary(service.addresses))
        await serve(service, print_addresses)

    start_logging(logging.WARNING)
    run_and_exit(main)
