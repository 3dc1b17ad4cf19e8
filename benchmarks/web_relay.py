"""The floor for WebSocket latency: UDP to every open connection, on the same library. It prints its two addresses."""

import asyncio
import json
import socket

from websockets.asyncio.server import broadcast, serve


async def main() -> None:
    def relay() -> None:
        _, _, t_us, x, y, *_ = udp.recv(65535).split()
        broadcast(server.connections, json.dumps({"topic": "gaze", "t_us": int(t_us), "x": float(x), "y": float(y)}))

    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    server = await serve(lambda connection: connection.wait_closed(), "127.0.0.1", 0, compression=None)
    asyncio.get_running_loop().add_reader(udp, relay)
    print(udp.getsockname()[1], "ws://{}:{}/".format(*server.sockets[0].getsockname()), flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
