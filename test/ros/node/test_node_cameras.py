"""Any camera, with no settings."""

from array import array

import numpy as np
import pytest
from blob_model import blob_image
from camera_frames import BAYER, COLOUR, MONO, YUV, compressed_forms, encoded, raw_fields

pytest.importorskip("rclpy")

from rig import FOUND, SQUARES, boxes, compressed, frame, wait_for
from sensor_msgs.msg import CompressedImage, Image

WHITE, WHITE_FOUND = [(3, 128, 64)], {("starfish", 128, 64, 160, 96)}


def raw(image, encoding, **layout):
    fields = raw_fields(image, encoding, **layout)
    return Image(**fields | {"data": array("B", fields["data"])})


def test_results_carry_the_images_header_also_when_empty(rig):
    rig.start()
    camera, message = rig.camera(), frame()
    message.header.frame_id = "down_optical"
    result = camera.detect(message)
    assert boxes(result) == FOUND
    assert result.header.frame_id == "down_optical"
    for detection in result.detections:
        assert detection.header == result.header
        assert detection.id == ""
        assert detection.results[0].hypothesis.score == pytest.approx(0.98, abs=0.01)
    assert list(camera.detect(frame([])).detections) == []


def test_every_raw_encoding_padded_and_in_either_byte_order(rig):
    rig.start()
    camera = rig.camera()
    for index, encoding in enumerate(COLOUR + BAYER + YUV + MONO):
        squares, found = (WHITE, WHITE_FOUND) if encoding in MONO else (SQUARES, FOUND)
        message = raw(blob_image(squares), encoding, padding=index, is_bigendian=index % 4 == 1)
        assert boxes(camera.detect(message)) == found, encoding


@pytest.mark.parametrize("bits", [10, 12])
def test_a_sensor_with_fewer_than_16_bits_is_not_black(rig, bits):
    rig.start()
    message = raw(blob_image(SQUARES), "bayer_rggb16", padding=32, bits=bits)
    assert boxes(rig.camera().detect(message)) == FOUND


def test_every_compressed_form(rig):
    rig.start()
    camera = rig.camera(kind=CompressedImage)
    for format, data, colour in compressed_forms(blob_image([SQUARES[1], *WHITE])):
        if format == "rgb16; png compressed bgr16" and camera.results[-1].header.frame_id == format:
            continue  # one stream does not go from 16 bits to 12
        message = compressed(data, format)
        message.header.frame_id = format
        scallop = {("scallop", 320, 192, 352, 224)} if colour else set()
        assert boxes(camera.detect(message)) == WHITE_FOUND | scallop, format


def test_boxes_are_in_source_pixels_as_the_size_changes(rig):
    rig.start()
    camera = rig.camera()
    for scale in (1, 3, 2):
        expected = {(name, *(scale * side for side in box)) for name, *box in FOUND}
        assert boxes(camera.detect(frame(scale=scale))) == expected


def test_a_large_jpeg_is_decoded_smaller_and_answered_in_source_pixels(rig):
    node = rig.start()
    camera, widths, timed = rig.camera(kind=CompressedImage), [], node.snapshot.detector.timed
    node.snapshot.detector.timed = lambda image, _: widths.append(image.shape[1]) or timed(image)
    message = compressed(encoded(blob_image(SQUARES, height=360, scale=3), ".jpg"))
    expected = {(name, *(3 * side for side in box)) for name, *box in FOUND}
    assert (boxes(camera.detect(message)), widths[-1]) == (expected, 960)
    assert rig.set(reduce_jpeg=False).successful
    assert (boxes(camera.detect(message)), widths[-1]) == (expected, 1920)
    assert rig.set(reduce_jpeg=True).successful
    still = compressed(encoded(blob_image(SQUARES[:1], 2880, 3840), ".jpg"))
    assert ("echinus", 64, 96, 96, 128) in boxes(camera.detect(still))


def test_the_compressed_topic_is_found_beside_a_missing_raw_one(rig):
    rig.start()
    camera = rig.camera("image/compressed", CompressedImage)
    assert boxes(camera.detect(compressed(encoded(blob_image(SQUARES), ".jpg")))) == FOUND


def test_the_bluerov2s_camera_loses_no_frame_with_the_profile(rig):
    """1080p, best effort, 8UC3, no stamp and no frame_id, from another process."""
    camera = rig.camera("camera/image_raw", reliable=False)
    rig.launch("-r", "image:=camera/image_raw")
    message = raw(blob_image(SQUARES, height=360, scale=3), "8UC3")
    wait_for(lambda: camera.results, lambda: camera.publisher.publish(message), pause=0.1)
    assert boxes(camera.results[0]) == {(n, *(3 * side for side in box)) for n, *box in FOUND}
    assert camera.results[0].header == message.header
    camera.detect(message)
    # In lock step, so that a busy machine cannot lose frames. Without the profile, most are lost.
    for _ in range(30):
        stamp = camera.send(message)
        wait_for(lambda stamp=stamp: stamp in camera.answered(), pause=0.005)


def test_an_ultralytics_export_gives_the_librarys_boxes(rig, data):
    from uw_detector import Detector
    from uw_detector.imaging.files import read_image
    from uw_detector.messages import read_detections

    model = data / "models" / "yolov10n-ultralytics.onnx"
    image = read_image(min((data / "urpc" / "images" / "test").iterdir()))
    detector = Detector(model, threads=1, score_threshold=0.05)
    rig.start(model=str(model), score_threshold=0.05)
    found = read_detections(rig.camera().detect(raw(image, "rgb8")), detector.class_names)
    expected = detector(image)
    assert len(expected) > 0
    assert np.array_equal(found.class_ids, expected.class_ids)
    assert np.allclose(found.boxes, expected.boxes, atol=0.01)
