"""A picture topic, raw and as JPEG, that costs nothing while nobody listens."""

from __future__ import annotations

from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from uw_detector.ros import qos
from uw_detector.ros.images import COMPRESSED, image_message, jpeg_message
from uw_detector.support.arrays import Image


class PicturePublisher:
    def __init__(self, outputs: qos.Outputs, topic: str) -> None:
        self._raw = outputs.add(RawImage, topic, qos.PICTURES)
        self._jpeg = outputs.add(CompressedImage, topic + COMPRESSED, qos.PICTURES)
        self.topic: str = self._raw.topic_name

    def is_watched(self) -> bool:
        return bool(self._raw.get_subscription_count() or self._jpeg.get_subscription_count())

    def publish(self, image: Image, header: Header, jpeg_quality: int) -> None:
        if self._jpeg.get_subscription_count():
            self._jpeg.publish(jpeg_message(image, header, jpeg_quality))
        if self._raw.get_subscription_count():
            self._raw.publish(image_message(image, header))
