"""Fuzz a parser with atheris: python -m tests.fuzz smi|file|control -max_total_time=60"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import msgspec

with atheris.instrument_imports(include=["gazed"]):
    from gazed.client import GazedError
    from gazed.daemon.control.request import parse_request
    from gazed.drivers.readers import open_source
    from gazed.drivers.trackers.smi.protocol import LineSplitter, Protocol
    from gazed.models.attention.regions import check_regions
    from gazed.models.pipeline.inputs import Sample

FOLDER = Path(tempfile.mkdtemp(prefix="gazed-fuzz-"))
REQUESTS = [
    {"cmd": "show", "id": "a", "image": b"x", "rect": [0, 0, 5, 5], "regions": [{"name": "a", "rect": [0, 0, 1, 1.5]}]},
    {"cmd": "regions", "regions": [{"name": "a", "polygon": [[0, 0], [9.5, 0], [4, 6]]}]},
    {"cmd": "scanpath", "looks": [[[1, 2], 30], [None, 5]]},
]
SEEDS = {
    "smi": [b"ET_SPL l 1000 221 345 2464 2560\nET_SPL b 21000 1 2 3 4 5 6 7 8\r\nET_PNT 1 5 5\n"],
    "file": [
        b"t_us,x,y,stimulus\n0,1.5,2,a\n20000,,,a\n40000,3,4,\n",
        b"title\n\nT_US;X;Y\n0;1,5;2\n20000;3;4\n",
        b"## [iView]\n## Calibration Area:\t752\t480\n## Head Distance [mm]:\t500\n## Stimulus Dimension [mm]:\t4\t3\n"
        b"Time\tType\tTrial\tL POR X [px]\tL POR Y [px]\tFrame\n1\tSMP\t1\t2.0\t3.0\t0\n2\tMSG\t1\t# Message: a.png\n",
        b"RecordingTime [ms],Category Group,Category Binocular,Point of Regard Binocular X [px],"
        b"Point of Regard Binocular Y [px],Video Time [h:m:s:ms]\n1.5,Eye,Blink,3,4,00:00:01:020\n",
        b"gaze_timestamp,world_index,confidence,norm_pos_x,norm_pos_y\n1.5,0,0.9,0.5,0.5\n",
        b"MSG 1 GAZE_COORDS 0 0 9 9\nSTART 2 LEFT SAMPLES\n2 1.0 2.0 3.0\nMSG 3 1 !V IMGLOAD FILL a.png\nEND 4\n",
        b"TIME(2022/09/19),BPOGX,BPOGY,BPOGV,USER\n0.5,0.5,0.5,1,go\n",
        b"timestamp [ns],gaze x [px],gaze y [px],worn,blink id\n1000,3.5,4.5,1.0,\n",
    ],
    "control": [codec.encode(request) for codec in (msgspec.json, msgspec.msgpack) for request in REQUESTS],
}


def smi(data):
    protocol, lines = Protocol(), LineSplitter().feed(data)
    events = [protocol.receive(line, 20_000 * index) for index, line in enumerate(lines)]
    times_us = [event.t_us for event in events if isinstance(event, Sample)]
    assert times_us == sorted(set(times_us))


def file(data):
    (FOLDER / "input").write_bytes(data)
    with suppress(GazedError):
        for item in open_source(FOLDER / "input", screen_px=(8, 6)).items():
            assert abs(item.t_us) < 2**63 and abs(getattr(item, "x", None) or 0) < 1e12


def control(data):
    for codec in (msgspec.json, msgspec.msgpack):
        with suppress(GazedError):
            check_regions(getattr(parse_request(data, codec.decode).command, "regions", None) or ())


if __name__ == "__main__":
    name, *options = sys.argv[1:]
    (FOLDER / "corpus").mkdir()
    for number, seed in enumerate(SEEDS[name]):
        (FOLDER / "corpus" / str(number)).write_bytes(seed)
    atheris.Setup([name, f"-artifact_prefix={FOLDER}/", *options, str(FOLDER / "corpus")], globals()[name])
    atheris.Fuzz()
