"""Real cameras on loopback: FFmpeg sending RTP, and GStreamer's RTSP server."""

import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import pytest

ENCODERS = {"h264": "libx264", "hevc": "libx265"}
DEBIANS_PYTHON = "/usr/bin/python3"
PASSWORD = "s3cr@t"


def encoded(images, codec="h264", gop=10, **options):
    """Annex B packets in the order of decoding, each with the number of its image."""
    encoder = av.CodecContext.create(ENCODERS[codec], "w")
    encoder.height, encoder.width = images[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.framerate = "yuv420p", Fraction(1, 30), 30
    settings = {"keyint": gop, "min-keyint": gop, "scenecut": 0, "bframes": 0, "repeat-headers": 1}
    settings |= {name.replace("_", "-"): value for name, value in options.items()}
    settings |= {"log-level": 0} if codec == "hevc" else {}
    text = ":".join(f"{name}={value}" for name, value in settings.items())
    quality = {} if "bitrate" in options else {"crf": "12"}
    encoder.options = {**quality, "preset": "veryfast", f"{ENCODERS[codec][3:]}-params": text}
    packets = []
    for number, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame.pts = number
        packets += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in packets + encoder.encode(None)]


def ffmpeg(*arguments):
    if not shutil.which("ffmpeg"):
        pytest.skip("no ffmpeg on PATH")
    return ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]


def write_clip(path, images, codec="h264", **options):
    bare = path.with_suffix(f".{codec}")
    bare.write_bytes(b"".join(data for _, data in encoded(images, codec, **options)))
    subprocess.run(ffmpeg("-r", 30, "-i", bare, "-c", "copy", path), check=True)
    return path


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def killed_at_the_end(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def rtp_sender(clip, port, *options, speed=1):
    source = "-readrate", speed, "-stream_loop", -1, "-i", clip, "-c", "copy"
    target = f"rtp://127.0.0.1:{port}?rtcpport={port}&pkt_size=1200"
    command = ffmpeg(*source, *options, "-f", "rtp", target)
    return killed_at_the_end(command, stdout=subprocess.DEVNULL)


@contextmanager
def relay(port, change):
    """Yields a port. `change` turns each datagram sent there into those that go on to `port`."""
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        link.settimeout(0.05)
        ended = threading.Event()

        def run():
            while not ended.is_set():
                with suppress(TimeoutError):
                    for datagram in change(link.recv(2**16)):
                        link.sendto(datagram, ("127.0.0.1", port))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield link.getsockname()[1]
        finally:
            ended.set()
            thread.join()


@contextmanager
def rtsp_server(clip, codec, port):
    """Serves rtsp://pilot:PASSWORD@127.0.0.1:port/video."""
    feed, script = free_port(), Path(__file__).with_name("rtsp_server.py")
    if not Path(DEBIANS_PYTHON).exists():
        pytest.skip(f"no {DEBIANS_PYTHON}")
    command = [DEBIANS_PYTHON, "-I", script, str(port), str(feed), codec, PASSWORD]
    with killed_at_the_end(command, stdout=subprocess.PIPE, env={}) as server:
        if not server.stdout.readline():
            pytest.skip("GStreamer's RTSP server is not installed: .ci/run lists its packages")
        with rtp_sender(clip, feed):
            yield
