"""Parameters, at start-up and live."""

import threading
import weakref

import pytest
from blob_model import blob_image, write_blob_model

pytest.importorskip("rclpy")

from rcl_interfaces.srv import DescribeParameters, SetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rig import DEADLINE, FOUND, SQUARES, boxes, frame, settle, wait_for
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionInfo

from uw_detector.messages import read_stamp
from uw_detector.ros.images import image_message
from uw_detector.ros.node.settings import DECLARATIONS
from uw_detector.ros.node.snapshot import Snapshot
from uw_detector.ros.qos import LATCHED

OTHER_NAMES = ("pipe", "valve", "flange", "anode")


def classes(result):
    return {row[0] for row in boxes(result)}


def messages(**values):
    return [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]


def test_every_parameter_is_typed_described_and_ranged(rig):
    rig.start()
    names = list(DECLARATIONS)
    described = rig.call(DescribeParameters, "uw_detector/describe_parameters", names=names)
    for name, it in zip(names, described.descriptors, strict=True):
        assert it.description == DECLARATIONS[name].description
        assert not it.dynamic_typing
        assert bool(it.integer_range) == (it.type == Parameter.Type.INTEGER.value)
        assert bool(it.floating_point_range) == (it.type == Parameter.Type.DOUBLE.value)


def test_tuning_takes_effect_without_loading_again(rig):
    node, camera = rig.start(), rig.camera()
    backend, image = node.snapshot.detector.backend, blob_image(SQUARES)
    image[..., 2] = image[..., 2] // 255 * 159  # the scallop now scores 0.5
    message = image_message(image, Header())
    for change, expected in [
        ({"score_threshold": 0.7}, {"echinus"}),
        ({"class_thresholds": "scallop=0.4, Sea Urchin=0.99"}, {"scallop"}),
        ({"class_thresholds": ""}, {"echinus"}),
        ({"score_threshold": -1}, {"echinus", "scallop"}),
        ({"classes": ["scallops", "starfish"]}, {"scallop"}),
        ({"classes": []}, {"echinus", "scallop"}),
    ]:
        assert rig.set(**change).successful
        assert classes(camera.detect(message)) == expected, change
    assert rig.set(input_size=1280).successful
    assert len(camera.detect(frame(SQUARES[:1])).detections) == 4  # the square covers four cells
    assert node.snapshot.detector.backend is backend


def test_a_bad_value_is_refused_and_the_old_one_stays(rig, tmp_path):
    rig.start()
    (damaged := tmp_path / "damaged.onnx").write_bytes(rig.model.read_bytes()[:200])
    for name, value, cause in [
        ("score_threshold", 1.5, "from -1 to 1"),
        ("score_threshold", "high", "must be a number"),
        ("score_threshold", None, "must be a number"),
        ("input_size", 650, "multiple of 32"),
        ("classes", "shark", "unknown class 'shark'"),
        ("class_thresholds", "echinus=2", "from 0 to 1"),
        ("backend", "abacus", "must be one of"),
        ("device", "cuda:99", "cuda:99"),
        ("model", str(damaged), "cannot load the model"),
        ("model", "best.pt", "yolo export"),
        ("cameras", "front", "read-only"),
    ]:
        before, result = rig.get(name), rig.set(**{name: value})
        assert (result.successful, rig.get(name)) == (False, before)
        assert cause in result.reason
    assert not rig.set(nonesuch=1).successful
    assert boxes(rig.camera().detect()) == FOUND


def test_a_new_model_loads_while_the_old_one_serves(rig, tmp_path, monkeypatch):
    old_backend = weakref.ref(rig.start().snapshot.detector.backend)
    camera, labels = rig.camera(), rig.listen(LabelInfo, "label_info", LATCHED)
    loading, finish, load = threading.Event(), threading.Event(), Snapshot.load

    def slow_load(settings):
        loading.set()
        finish.wait(2 * DEADLINE)
        return load(settings)

    monkeypatch.setattr(Snapshot, "load", slow_load)
    model = str(write_blob_model(tmp_path / "other.onnx", OTHER_NAMES))
    reply = rig.ask(SetParameters, "uw_detector/set_parameters", parameters=messages(model=model))
    wait_for(loading.is_set)
    assert boxes(camera.detect()) == FOUND
    rig.status("detector", saying="blobs.onnx")
    assert (rig.state(), rig.get("model"), reply.done()) == ("active", str(rig.model), False)
    finish.set()
    wait_for(reply.done)
    assert reply.result().results[0].successful
    assert classes(camera.detect()) == {"valve", "flange"}
    wait_for(lambda: old_backend() is None)
    wait_for(lambda: labels and tuple(c.class_name for c in labels[-1].class_map) == OTHER_NAMES)


def test_a_frame_sees_the_settings_that_it_began_with(rig):
    node, camera = rig.start(), rig.camera()
    pictures = rig.listen(Image, "annotated_image")
    wait_for(lambda: pictures, lambda: camera.send(frame()))
    entered, go, timed = threading.Event(), threading.Event(), node.snapshot.detector.timed
    rig.callback(go.set)
    settle(camera)
    node.snapshot.detector.timed = lambda *it: (entered.set(), go.wait(), timed(*it))[2]
    stamp = camera.send(frame())
    wait_for(entered.is_set)
    assert rig.set(annotated_size=320).successful
    go.set()
    (picture,) = wait_for(lambda: [it for it in pictures if read_stamp(it.header) == stamp])
    assert picture.width == 640
    wait_for(lambda: pictures[-1].width == 320, lambda: camera.send(frame()))


def test_a_model_and_its_classes_can_change_together(rig, tmp_path):
    rig.start(classes="echinus")
    model = str(write_blob_model(tmp_path / "other.onnx", OTHER_NAMES))
    assert "unknown class 'echinus'" in rig.set(model=model).reason
    both = messages(model=model, classes="flange")
    service = "uw_detector/set_parameters_atomically"
    assert rig.call(SetParametersAtomically, service, parameters=both).result.successful
    assert classes(rig.camera().detect()) == {"flange"}


def test_setting_the_same_path_loads_the_file_that_is_there_now(rig, tmp_path):
    model = write_blob_model(tmp_path / "best.onnx")
    rig.start(model=str(model))
    write_blob_model(model, OTHER_NAMES)
    assert rig.set(model=str(model)).successful
    assert classes(rig.camera().detect()) == {"valve", "flange"}


def test_a_late_listener_learns_the_classes_and_what_runs(rig):
    node = rig.start(score_threshold=0.5)
    (labels,) = wait_for(rig.listen(LabelInfo, "label_info", LATCHED).copy)
    (vision,) = wait_for(rig.listen(VisionInfo, "vision_info", LATCHED).copy)
    assert (labels.class_map[1].class_id, labels.class_map[1].class_name) == (1, "echinus")
    assert labels.threshold == 0.5
    assert vision.method == str(node.snapshot.detector)
    assert vision.database_location == f"{rig.namespace}/label_info"


def test_a_parameter_file_as_users_write_it(rig, tmp_path):
    (file := tmp_path / "mine.yaml").write_text(
        "/**:\n  ros__parameters:\n    max_rate: 20\n    classes: [urchin, scallop]\n"
        "    class_thresholds: {scallop: 0.999}\n    score_treshold: 0.5\n"
    )
    rig.launch("--params-file", str(file))
    assert classes(rig.camera().detect()) == {"echinus"}
    assert "no parameter score_treshold. Did you mean score_threshold?" in rig.log()
