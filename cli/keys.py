"""`gazed keys`."""

import os
import re
from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("clients", nargs=-1, metavar="[CLIENT]...")
def keys(folder: Path, clients: tuple[str, ...]) -> None:
    """Make the CURVE keys for ZeroMQ beyond this machine.

    It makes the daemon's pair in FOLDER, and a pair for each CLIENT, or for one called "client". No key is replaced, so
    run it again to add a client. To shut one out, delete its file in FOLDER/clients and restart the daemon.
    """
    from zmq.auth import create_certificates

    clients = clients or ("client",)
    for name in clients:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII) or name.lower() == "server":
            raise click.BadParameter(f"{name!r} cannot name a client; use letters, digits, - and _, and not `server`")
        if os.path.lexists(folder / f"{name}.key_secret") or os.path.lexists(folder / "clients" / f"{name}.key"):
            raise click.ClickException(f"{name} has a key in {folder} already; choose another name")
    folder = folder.absolute()
    (folder / "clients").mkdir(parents=True, exist_ok=True)
    os.umask(0o077)
    if not (folder / "server.key_secret").exists():
        Path(create_certificates(folder, "server")[0]).chmod(0o644)
    for name in dict.fromkeys(clients):
        Path(create_certificates(folder, name)[0]).replace(folder / "clients" / f"{name}.key").chmod(0o644)
    click.echo(
        f'For the daemon:\n\n[zmq]\nsecret_key = "{folder}/server.key_secret"\nallowed_keys = "{folder}/clients"'
    )
    click.echo("\nFor each client, copy server.key and its own secret key to its machine:\n")
    for name in clients:
        click.echo(f'Client("tcp://HOST:7470", secret_key="{name}.key_secret", server_key="server.key")')
