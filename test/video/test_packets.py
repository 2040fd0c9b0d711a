"""Whatever is lost on the way, a picture that comes out is the one that was sent."""

import threading

import numpy as np
import pytest
from senders import encoded

from uw_detector.video import live, rtp
from uw_detector.video.converter import Converter
from uw_detector.video.decoder import Decoder
from uw_detector.video.h264 import START_CODE

GROUND = np.random.default_rng(0).integers(0, 256, (12, 60, 3), np.uint8).repeat(8, 0).repeat(8, 1)
IMAGES = [np.ascontiguousarray(GROUND[:, 6 * number :][:, :128]) for number in range(40)]
KINDS = {
    "h264": ("h264", {}),
    "h264 with B frames": ("h264", {"bframes": 2, "b_adapt": 0}),
    "h264 with matrices": ("h264", {"cqm": "jvt", "slices": 3}),
    "hevc": ("hevc", {}),
    "hevc with open groups": ("hevc", {"bframes": 2, "b_adapt": 0}),
}


def pictures(codec, packets):
    decoder, convert = Decoder.of_packets(codec), Converter()
    decoded = [it for number, data in packets for it in decoder.decode_bytes(data, number)]
    return {tag: convert(frame).image for tag, frame in decoded + decoder.finish(None) if frame}


@pytest.fixture(scope="module", params=KINDS)
def sent(request):
    codec, options = KINDS[request.param]
    packets = encoded(IMAGES, codec, **options)
    return codec, packets, pictures(codec, packets)


def test_a_whole_stream_gives_every_picture_with_its_own_tag(sent):
    assert list(sent[2]) == list(range(40))
    for number, picture in sent[2].items():
        assert np.abs(picture.mean(2) - IMAGES[number].mean(2)).mean() < 8


@pytest.mark.parametrize("lost", [[0], [0, 1, 2, 3], [4], [5], [10], [9, 10, 11], [3, 14]])
def test_no_picture_that_misses_a_reference_comes_out_and_the_stream_recovers(sent, lost):
    codec, packets, whole = sent
    found = pictures(codec, [it for place, it in enumerate(packets) if place not in lost])
    assert found.keys() >= set(range(21, 40))
    assert all(np.array_equal(picture, whole[number]) for number, picture in found.items())


def test_a_stream_that_renews_itself_in_strips_recovers():
    packets = encoded(IMAGES, intra_refresh=1, ref=1)
    whole, found = pictures("h264", packets), pictures("h264", packets[:4] + packets[5:])
    assert found.keys() >= set(range(32, 40))
    assert all(np.array_equal(picture, whole[number]) for number, picture in found.items())


def test_a_stream_that_renews_itself_in_strips_can_be_joined():
    packets = encoded(IMAGES, intra_refresh=1, ref=1)
    whole, found = pictures("h264", packets), pictures("h264", packets[4:])
    assert found.keys() >= set(range(32, 40))
    assert all(np.array_equal(picture, whole[number]) for number, picture in found.items())


def test_parameter_sets_may_come_in_messages_of_their_own(sent):
    codec, packets, whole = sent
    number, first = packets[0]
    split = first.index(START_CODE + (b"\x65" if codec == "h264" else b"\x28"))
    assert (
        pictures(codec, [(-1, first[:split]), (number, first[split:]), *packets[1:]]).keys()
        == whole.keys()
    )


@pytest.mark.parametrize("seed", range(5))
def test_noise_never_stops_the_decoder(sent, seed):
    codec, packets, _ = sent
    random, damaged = np.random.default_rng(seed), []
    for number, data in packets[:20]:
        values = np.frombuffer(data, np.uint8).copy()
        values[random.integers(0, min(len(values), 60), 3)] = random.integers(0, 256, 3)
        damaged.append((number, values[: random.integers(len(values) + 1)].tobytes()))
    assert pictures(codec, damaged + packets[20:]).keys() >= set(range(31, 40))


def datagrams(packets, codec, first=65500, sender=1, size=200):
    payloads = []
    for time, (_, data) in enumerate(packets):
        for unit in (it.rstrip(b"\0") for it in data.split(START_CODE)[1:]):
            if codec == "h264":
                head, kind, body = bytes([unit[0] & 0xE0 | 28]), unit[0] & 0x1F, unit[1:]
            else:
                head, kind, body = bytes([49 << 1, unit[1]]), unit[0] >> 1, unit[2:]
            pieces = [
                head + bytes([kind | 0x80 * (at == 0)]) + body[at : at + size]
                for at in range(0, len(body), size)
            ]
            payloads += [[time, 96, it] for it in (pieces if len(pieces) > 1 else [unit])]
        payloads[-1][1] |= 0x80
    return [
        rtp.HEADER.pack(0x80, kind, (first + place) % 2**16, time, sender) + payload
        for place, (time, kind, payload) in enumerate(payloads)
    ]


def received(datagrams):
    units, convert = [], Converter()
    assembler = rtp.Assembler(rtp.Session("", 0), units.append)
    for datagram in datagrams:
        assembler.add(datagram)
    decoder = Decoder.of_packets(units[-1].codec)
    decoded = [it for unit in units for it in decoder.decode_bytes(unit.data, 0, unit.after_loss)]
    return [convert(frame).image.tobytes() for _, frame in decoded + decoder.finish(0) if frame]


def test_rtp_packets_that_overtake_or_repeat_lose_nothing(sent):
    codec, packets, whole = sent
    order = datagrams(packets, codec)
    for at in range(3, len(order) - 3, 7):
        order[at], order[at + 2] = order[at + 2], order[at]
    assert received([it for it in order for _ in range(2)]) == [
        it.tobytes() for it in whole.values()
    ]


@pytest.mark.parametrize("seed", range(8))
def test_a_lost_rtp_packet_smears_no_picture(sent, seed):
    codec, packets, whole = sent
    order = datagrams(packets, codec)
    del order[np.random.default_rng(seed).integers(len(order) // 3)]
    found, wanted = received(order), [it.tobytes() for it in whole.values()]
    assert set(found) < set(wanted)
    assert found[-19:] == wanted[-19:]


@pytest.mark.parametrize("again", [{"sender": 2}, {"first": 30000}, {}])
def test_a_sender_that_starts_again_is_heard(sent, again):
    codec, packets, whole = sent
    found = received(datagrams(packets[:35], codec) + datagrams(packets, codec, **again))
    assert found[-19:] == [it.tobytes() for it in whole.values()][-19:]


def test_a_decoder_that_falls_behind_gives_up_the_backlog(monkeypatch):
    packets, now, out = encoded(IMAGES), [0.0], []
    held, go, done = threading.Event(), threading.Event(), threading.Event()
    monkeypatch.setattr(live, "monotonic", lambda: now[0])

    def slow(tag, picture):
        held.set()
        go.wait()
        out.append((tag, bool(picture)))
        if tag in (14, 39):
            done.set()

    decoder = live.LiveDecoder(slow)
    for part in (packets[:15], packets[15:]):
        for number, data in part:
            decoder.add(rtp.Unit("h264", data), number)
            assert held.wait(40)
        now[0] = 2 * live.MAX_DELAY
        go.set()
        assert done.wait(40)
        done.clear()
    decoder.close()
    assert [tag for tag, is_whole in out if is_whole] == [0, *range(20, 40)]
