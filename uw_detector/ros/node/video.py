"""A camera's H.264 or H.265, from a topic or a stream, as frames. Only this needs PyAV."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import av
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from uw_detector.messages import read_picture
from uw_detector.ros import qos
from uw_detector.ros.node.calibration import read_calibration
from uw_detector.ros.node.pictures import PicturePublisher
from uw_detector.ros.node.settings import Settings
from uw_detector.ros.node.sighting import VideoFrame
from uw_detector.video.converter import Converter
from uw_detector.video.decoder import SMEARED
from uw_detector.video.live import LiveDecoder
from uw_detector.video.rtp import Unit
from uw_detector.video.stream import Receiver


class VideoInput:
    """`on_frame` runs on the decoder's thread. Only the frames that get a turn become BGR."""

    def __init__(self, on_frame: Callable[[VideoFrame], None]) -> None:
        self._on_frame, self._convert = on_frame, Converter()
        self._decoder: LiveDecoder[Header] = LiveDecoder(self._pass_on)
        self.close = self._decoder.close

    def add(self, codec: str, data: bytes, header: Header, after_loss: bool = False) -> None:
        self._decoder.add(Unit(codec, data, after_loss), header)

    def _pass_on(self, header: Header, picture: av.VideoFrame | None) -> None:
        pixels = picture and partial(self._convert, picture)
        self._on_frame(VideoFrame(header, pixels, "" if picture else SMEARED))


class StreamSource:
    """A camera that is no topic. It offers its picture and its calibration to other nodes."""

    deaf = False

    def __init__(
        self,
        node: Node,
        outputs: qos.Outputs,
        settings: Settings,
        camera: str,
        on_frame: Callable[[Any], None],
    ) -> None:
        self._clock, self._on_frame = node.get_clock(), on_frame
        self._receiver = Receiver(settings.camera_topics()[camera], self._decode)
        self._frame_id, calibration = settings.optics(camera)
        self._info = read_calibration(calibration) if calibration else None
        self._infos = self._info and outputs.add(CameraInfo, "stream/camera_info")
        self._pictures = PicturePublisher(outputs, "stream/image_raw")
        self.name, self.topic = self._receiver.name, self._pictures.topic
        self._video: VideoInput | None = None

    def follow(self, settings: Settings) -> None:
        if self._video is None:
            self._video = VideoInput(self._stamp)
            self._receiver.open()

    def close(self) -> None:
        video, self._video = self._video, None
        if video:
            self._receiver.close()
            video.close()

    def explain_silence(self) -> str:
        return self._receiver.problem

    def share(self, message: VideoFrame, settings: Settings) -> None:
        if self._info and self._infos:
            self._info.header = message.header
            self._infos.publish(self._info)
        if self._pictures.is_watched():
            image = read_picture(message).image
            self._pictures.publish(image, message.header, settings.jpeg_quality)

    def _decode(self, unit: Unit) -> None:
        if video := self._video:
            video.add(unit.codec, unit.data, Header(frame_id=self._frame_id), unit.after_loss)

    def _stamp(self, frame: VideoFrame) -> None:
        """Once decoded, since packets need not arrive in the order of their pictures."""
        frame.header.stamp = self._clock.now().to_msg()
        self._on_frame(frame)
