import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from blob_model import CLASS_NAMES, blob_image
from sample_bags import squares_of, write_blob_dataset

from uw_detector import Detector, UwDetectorError
from uw_detector.cli import main
from uw_detector.recordings import Frame

SECOND = 10**9


@pytest.fixture
def replay(ros):
    from uw_detector.ros import replay

    return replay


@pytest.fixture(scope="module")
def player(ros, blob_model):
    from uw_detector.ros.replay import start_node

    with start_node(model=blob_model, threads=1) as player:
        yield player


@pytest.fixture(scope="module")
def labelled_bag(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    main(["make-bag", str(write_blob_dataset(folder / "blobs")), "--out", str(folder / "bag")])
    return folder / "bag"


def frames(stamps, scale=1):
    return [
        Frame(blob_image(squares_of(number), scale=scale), str(number), stamp)
        for number, stamp in enumerate(stamps)
    ]


def assert_right(replies, played, model):
    detector = Detector(model, threads=1)
    assert [reply.frame for reply in replies] == played
    for frame, found, latency in replies:
        assert (found is None) == (latency is None)
        if found is not None:
            expected = detector(frame.image)
            assert latency > 0
            for column in ("boxes", "scores", "class_ids"):
                assert np.array_equal(getattr(found, column), getattr(expected, column))


def running_processes():
    """Each one's parent, by its id."""
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent, *_ = file.read_text().rpartition(")")[2].split()
            if state != "Z":
                parents[int(file.parent.name)] = int(parent)
    return parents


@pytest.mark.parametrize(
    ("stamps", "scale"),
    [(range(10), 1), ([0] * 5, 1), ([9 * SECOND, 10 * SECOND, 1, 2, 9 * SECOND], 1), (range(4), 6)],
    ids=["rising", "all zero", "jumping back", "4K"],
)
def test_lock_step_gives_the_offline_result_of_every_frame(player, blob_model, stamps, scale):
    played = frames(stamps, scale)
    replies = list(player.play(played))
    assert player.class_names == CLASS_NAMES
    assert all(reply.found is not None for reply in replies)
    assert_right(replies, played, blob_model)


def test_real_time_is_never_ahead_of_the_recording(player, blob_model):
    played, start = frames(range(0, SECOND + 1, SECOND // 5)), time.monotonic()
    replies = list(player.play(played, real_time=True, rate=2))
    assert time.monotonic() - start >= 0.5
    assert replies[-1].found is not None
    assert_right(replies, played, blob_model)


def test_frames_that_a_slow_node_passes_over_are_dropped(rig, replay, blob_model):
    node, played = rig.start(), frames(range(0, SECOND // 5, SECOND // 100))
    detect = node.snapshot.detector.timed
    node.snapshot.detector.timed = lambda *it: (time.sleep(0.2), detect(*it))[1]
    with replay.connect(f"{rig.namespace}/image") as player:
        replies = list(player.play(played, real_time=True))
    answered = [reply for reply in replies if reply.found is not None]
    assert 0 < len(answered) < len(played)
    assert min(reply.latency for reply in answered) >= 0.2
    assert_right(replies, played, blob_model)


def test_a_running_nodes_camera_takes_jpeg(rig, capsys, labelled_bag):
    rig.start(cameras="front=front/image, down=down/image")
    command = ["replay", str(labelled_bag), "--to", f"{rig.namespace}/down/image/compressed"]
    assert main([*command, "--model", "other"]) == 1
    assert main(command) == 0
    assert "answered 10 frames and dropped 0" in capsys.readouterr().out


def test_no_node_and_a_silent_node_are_errors(rig, replay, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(replay, "FIND_SECONDS", 0.1)
        with pytest.raises(UwDetectorError, match="no active detector node listens to /nobody"):
            replay.connect("/nobody").__enter__()
    node = rig.start()
    node.snapshot.detector.timed = None  # so that every frame fails
    monkeypatch.setattr(replay.player, "SILENCE_SECONDS", 0.3)
    with (
        replay.connect(f"{rig.namespace}/image") as player,
        pytest.raises(UwDetectorError, match="has not answered"),
    ):
        list(player.play(frames([0])))


def test_a_node_that_cannot_start_says_why(ros, labelled_bag, capsys):
    assert main(["replay", str(labelled_bag), "--model", "absent.onnx"]) == 1
    assert "absent.onnx does not exist" in capsys.readouterr().err


def test_the_node_ends_with_a_player_that_is_killed(ros, blob_model):
    from rig import wait_for

    code = (
        "import sys; from uw_detector.ros.replay import start_node\n"
        "with start_node(model=sys.argv[1]): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, blob_model], **pipes) as player:
        assert player.stdout.readline() == b"\n"
        children = {key for key, parent in running_processes().items() if parent == player.pid}
        player.kill()
    assert len(children) == 2
    wait_for(lambda: not children & running_processes().keys())


def test_a_new_node_is_private_under_any_middleware_and_changes_nothing_here(
    replay, blob_model, monkeypatch
):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.setenv("ROS_STATIC_PEERS", "localhost")
    before, older = dict(os.environ), running_processes()
    with replay.start_node(model=blob_model, threads=1) as player:
        assert_right(list(player.play(played := frames([0]))), played, blob_model)
        children = [
            k for k, v in running_processes().items() if v == os.getpid() and k not in older
        ]
        environments = [Path(f"/proc/{child}/environ").read_text() for child in children]
    assert dict(os.environ) == before
    assert len(environments) == 2
    for text in environments:
        assert "RMW_IMPLEMENTATION=rmw_fastrtps_cpp" in text
        assert "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST" in text
        assert "ROS_STATIC_PEERS" not in text


def test_replay_saves_what_detect_does(ros, labelled_bag, blob_model, tmp_path):
    for command in ("detect", "replay"):
        words = [command, labelled_bag, "--model", blob_model, "--csv", tmp_path / command]
        assert main(list(map(str, words))) == 0
    assert (tmp_path / "replay").read_text() == (tmp_path / "detect").read_text()
    assert (tmp_path / "replay").read_text().count("echinus") == 5
