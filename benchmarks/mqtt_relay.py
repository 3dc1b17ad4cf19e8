"""The floor for MQTT latency: a blocking loop from UDP to the broker on $BROKER_PORT. It prints its UDP port."""

import json
import os
import socket

import paho.mqtt.client as paho

if __name__ == "__main__":
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", int(os.environ["BROKER_PORT"]))
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(udp.getsockname()[1], "relay/gaze", flush=True)
    while True:
        _, _, t_us, x, y, *_ = udp.recv(65535).split()
        client.publish("relay/gaze", json.dumps({"t_us": int(t_us), "x": float(x), "y": float(y)}))
