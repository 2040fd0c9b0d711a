"""Streams from real senders, as the commands and the library take them."""

import csv
import signal
import socket
import subprocess
import sys
from contextlib import closing
from functools import partial
from itertools import islice
from urllib.parse import quote

import pytest
from blob_model import blob_image
from senders import (
    ENCODERS,
    PASSWORD,
    ffmpeg,
    free_port,
    killed_at_the_end,
    rtp_sender,
    rtsp_server,
    write_clip,
)

from uw_detector import UwDetectorError
from uw_detector.cli import main
from uw_detector.recordings import open_recording, stream
from uw_detector.video import rtp
from uw_detector.video.names import without_secrets

IMAGE = blob_image([(1, 64, 96)])
SDP = (
    "v=0\nc=IN IP4 127.0.0.1\nm=audio 9 RTP/AVP 0\nm=video {} RTP/AVP 96\na=rtpmap:96 H264/90000\n"
)


@pytest.fixture(scope="module", params=["h264", "hevc"])
def clip(request, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "a.mp4", [IMAGE] * 30, request.param)


def codec_of(clip):
    return "h264" if clip.with_suffix(".h264").exists() else "hevc"


def assert_seen(address):
    with closing(open_recording(address).frames()) as frames:
        first, second = islice(frames, 2)
    assert 1e18 < first.stamp < second.stamp
    assert abs(second.image.astype(int) - IMAGE).mean() < 1


def test_rtp_needs_no_description(clip):
    with rtp_sender(clip, port := free_port(), "-payload_type", 111):
        assert_seen(f"udp://127.0.0.1:{port}")


def test_an_sdp_file_supplies_what_the_stream_never_repeats(clip, tmp_path):
    once = (
        tmp_path / "once.mp4"
    )  # FFmpeg's encoders keep the parameter sets out of an MP4's packets
    encoder = "-c:v", ENCODERS[codec_of(clip)], "-x265-params", "log-level=0"
    subprocess.run(ffmpeg("-i", clip, *encoder, "-g", 10, "-crf", 10, once), check=True)
    port = free_port()
    with rtp_sender(once, port, "-sdp_file", tmp_path / "a.sdp", "-t", 0.1) as describing:
        describing.wait()
    with rtp_sender(once, port):
        assert_seen(tmp_path / "a.sdp")


def test_rtsp_behind_a_password(clip):
    with rtsp_server(clip, codec_of(clip), port := free_port(socket.SOCK_STREAM)):
        assert_seen(f"rtsp://pilot:{quote(PASSWORD)}@127.0.0.1:{port}/video")


def test_a_wrong_password_is_told_of_but_never_shown(clip, monkeypatch, caplog):
    monkeypatch.setattr(stream, "COMPLAINT_SECONDS", 0.2)
    with rtsp_server(clip, codec_of(clip), port := free_port(socket.SOCK_STREAM)):
        recording = open_recording(f"rtsp://pilot:wrong@127.0.0.1:{port}/video")
        caplog.handler.addFilter(
            lambda it: setattr(recording, "stopped", "401" in it.getMessage()) or 1
        )
        with pytest.raises(UwDetectorError, match="no frame") as raised:
            list(recording)
    caplog.handler.filters.clear()
    assert "Unauthorized" in caplog.text
    assert "wrong" not in caplog.text.replace("test_a_wrong", "") + str(raised.value)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_a_command_keeps_what_was_found(tmp_path, blob_model, number):
    clip, port = write_clip(tmp_path / "a.mp4", [IMAGE] * 30), free_port()
    words = ["detect", f"udp://127.0.0.1:{port}", "--model", blob_model, "--backend", "onnx"]
    words += [
        "--csv",
        tmp_path / "a.csv",
        "--annotated",
        tmp_path / "b.mp4",
        "--yolo",
        tmp_path / "c",
    ]
    heed = partial(signal.signal, number, signal.SIG_DFL)  # a background job inherits "ignore"
    with (
        rtp_sender(clip, port),
        killed_at_the_end(
            [sys.executable, "-m", "uw_detector", *words], preexec_fn=heed
        ) as command,
    ):
        while len(list(tmp_path.glob(".partial-*/c/images/*"))) < 3:
            with pytest.raises(subprocess.TimeoutExpired):
                command.wait(0.05)
        command.send_signal(number)
        assert command.wait(40) == 0
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert {row["class"] for row in rows} == {"echinus"}
    assert len(list(open_recording(tmp_path / "b.mp4"))) == len(rows) >= 3


@pytest.mark.parametrize(
    "address",
    [
        "http://127.0.0.1/a.sdp",
        "file:///a.mp4",
        "udp://127.0.0.1",
        "udp://127.0.0.1:99999",
        "rtsp://pilot:hun/ter2@127.0.0.1/video",
    ],
)
def test_any_other_address_is_refused(address, capsys):
    assert main(["detect", address]) == 1
    said = capsys.readouterr().err
    assert "must be udp://ADDRESS:PORT, rtsp://... or an SDP file" in said
    assert "hun" not in said


@pytest.mark.parametrize(
    "text", [SDP.replace("RTP/AVP 96", "TCP/RTP/AVP 96"), SDP.replace("H264", "VP8"), "", "#EXTM3U"]
)
def test_an_sdp_file_can_name_nothing_but_a_port_for_our_codecs(tmp_path, text):
    (tmp_path / "a.sdp").write_text(text.format(5600))
    with pytest.raises(UwDetectorError, match=r"must describe H\.264 or H\.265"):
        open_recording(tmp_path / "a.sdp")


@pytest.mark.parametrize(
    "saved", [str, str.upper, lambda it: "\ufeff" + it.replace("\n", " \r\n\r\n")]
)
def test_an_sdp_file_as_users_save_it(tmp_path, saved):
    (tmp_path / "a.sdp").write_bytes(saved(SDP.format(5600)).encode())
    assert rtp.session_of(str(tmp_path / "a.sdp")) == ("127.0.0.1", 5600, "h264", b"")


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://pilot:p@ss/w:rd@cam:554/a", "rtsp://***@cam:554/a"),
        ("rtsp://cam/a?user=me&Password=x1&size=2", "rtsp://cam/a?user=me&Password=***&size=2"),
        ("udp://0.0.0.0:5600", "udp://0.0.0.0:5600"),
    ],
)
def test_passwords_are_hidden(address, shown):
    assert without_secrets(address) == shown
