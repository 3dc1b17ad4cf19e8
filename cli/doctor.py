"""`gazed doctor`."""

from pathlib import Path

import click

from .options import config_options, read_config


@click.command()
@config_options
def doctor(config_file: Path | None, overrides: tuple[str, ...]) -> None:
    """Check a set-up, and say how to mend what is wrong.

    It tries the configuration, ports, tracker, camera, model and recording folder. Run it as the user who runs the
    daemon. If that is running, it is asked and left undisturbed.
    """
    config = read_config(config_file, overrides)
    import logging

    from ..client.protocol.errors import GazedError
    from ..daemon.health.checkup import Finding, examine
    from .serving import run_and_exit, start_logging

    async def main() -> None:
        findings = await examine(config)
        if not any(finding.subject == "configuration" for finding in findings):
            changed = ", with --set" if overrides else ""
            findings.insert(0, Finding("configuration", True, f"{config_file or 'the defaults'}{changed}"))
        for subject, ok, text in findings:
            click.echo(f"{click.style('ok  ' if ok else 'FAIL', fg='green' if ok else 'red')}  {subject:<13}  {text}")
        if failed := sum(not finding.ok for finding in findings):
            raise GazedError(f"{failed} of {len(findings)} checks failed")

    start_logging(logging.ERROR)
    run_and_exit(main)
