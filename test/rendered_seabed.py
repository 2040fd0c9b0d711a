"""Rendered views of known geometry, and a dive over a floor with known animals."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from blob_model import COLOURS

from uw_detector.messages import write_stamp
from uw_detector.recordings.bag_types import Blanks, sensor_msgs

PLUMB_BOB = ("plumb_bob", (-0.22, 0.06, 0.002, -0.001, 0.0))
RATIONAL = ("rational_polynomial", (0.4, 0.05, 0.001, 0.001, 0.0, 0.55, 0.1, 0.0))
FISHEYE = ("equidistant", (0.03, -0.01, 0.002, 0.0))
TF_TYPES = Blanks("tf2_msgs"), Blanks("geometry_msgs")
UNDISTORTED = ("plumb_bob", (0.0,) * 5)


def camera_info(size, focal, lens=UNDISTORTED, types=sensor_msgs):
    info = types.CameraInfo()
    info.width, info.height = size
    x, y = (size[0] - 1) / 2, (size[1] - 1) / 2
    info.k = np.array([focal, 0, x, 0, focal, y, 0, 0, 1], float)
    info.p = np.array([focal, 0, x, 0, 0, focal, y, 0, 0, 0, 1, 0], float)
    info.distortion_model = lens[0]
    info.d = np.array(lens[1]) if types is sensor_msgs else list(lens[1])
    return info


def range_message(metres, types=sensor_msgs, frame_id=""):
    message = types.Range()
    message.header.frame_id = frame_id
    message.min_range, message.max_range, message.range = 0.2, 30.0, metres
    return message


@dataclass
class Rendering:
    """The world has x forward, y left and z up, with the camera above its origin."""

    height: float
    tilt: float
    lens: tuple = UNDISTORTED
    size: tuple = (1280, 720)
    focal: float = 900.0
    info: object = field(init=False)

    def __post_init__(self):
        self.info = camera_info(self.size, self.focal, self.lens)

    def to_camera(self, points):
        sine, cosine = np.sin(np.radians(self.tilt)), np.cos(np.radians(self.tilt))
        axes = np.array([(0, -1, 0), (-sine, 0, -cosine), (cosine, 0, -sine)])
        return (np.asarray(points, float) - (0, 0, self.height)) @ axes.T

    def project(self, points):
        module = cv2.fisheye if self.lens is FISHEYE else cv2
        model = np.zeros(3), np.zeros(3), self.info.k.reshape(3, 3), self.info.d
        return module.projectPoints(self.to_camera(points)[:, None], *model)[0].reshape(-1, 2)

    def box(self, centre, radius, ball=False):
        """Around the pixels that a disc, or a ball, covers when it is drawn."""
        normal = np.subtract(centre, (0, 0, self.height)) if ball else np.array([0, 0, 1.0])
        shrink = 1 - radius**2 / (normal @ normal) if ball else 1  # to the ball's outline
        middle = np.add((0, 0, self.height), normal * shrink) if ball else centre
        angles = np.linspace(0, 2 * np.pi, 180)
        plane = np.linalg.svd(normal[None])[2][1:]
        rim = middle + radius * shrink**0.5 * np.c_[np.cos(angles), np.sin(angles)] @ plane
        canvas = np.zeros(self.size[::-1], np.uint8)
        outline = np.round(self.project(rim) * 256).astype(np.int32)
        cv2.fillPoly(canvas, [outline], 255, cv2.LINE_8, 8)
        left, top, width, height = cv2.boundingRect(canvas)
        # fillPoly takes every pixel that the outline touches, which is half a pixel too many.
        return [left + 0.5, top + 0.5, left + width - 0.5, top + height - 0.5]

    @cached_property
    def rays(self):
        x, y = np.meshgrid(*(np.arange(0.5, side, 2) for side in self.size))
        module = cv2.fisheye if self.lens is FISHEYE else cv2
        pixels = np.dstack([x, y]).reshape(-1, 1, 2)
        rays = module.undistortPoints(pixels, self.info.k.reshape(3, 3), self.info.d)
        return np.dstack([rays.reshape(*x.shape, 2), np.ones(x.shape)])

    def depth_with_ball(self, centre, radius):
        centre, lengths = self.to_camera(centre), (self.rays**2).sum(axis=2)
        nearest = self.rays @ centre / lengths
        inside = nearest**2 - (centre @ centre - radius**2) / lengths
        return np.where(inside > 0, nearest - np.sqrt(np.abs(inside)), self.depth)

    @cached_property
    def depth(self):
        """Metres along the optical axis to the seabed, at half resolution."""
        tilt = np.radians(self.tilt)
        descent = self.rays[..., 1] * np.cos(tilt) + np.sin(tilt)
        return np.where(descent > 0.05, self.height / descent, np.inf).astype(np.float32)

    def ahead(self, step):
        """The point of the seabed that is `step` (forward, left) from the picture's middle."""
        return np.array([self.height / np.tan(np.radians(self.tilt)) + step[0], step[1], 0])


# A camera that looks straight down from 1 m, at 2 mm to the pixel. The blob model finds its
# animals only on a grid of 32 pixels, so it moves in steps of that size.
VIEW, FOCAL, METRES = (640, 384), 500.0, 0.002
ANIMALS = [(1, 96, 416), (1, 160, 416), (2, 480, 512), (3, 320, 640), (1, 544, 160)]
FLOOR_LENGTH, START, PERIOD = 1088, 1_700_000_000 * 10**9, 250_000_000


def floor():
    grain = np.random.default_rng(0).uniform(20, 110, (FLOOR_LENGTH // 8, VIEW[0] // 8))
    grey = cv2.resize(grain.astype(np.uint8), None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)
    image = np.dstack([grey] * 3)
    for class_id, x, y in ANIMALS:
        image[y : y + 32, x : x + 32] = COLOURS[class_id]
    return image


def dive(back=False):
    """Rows of (stamp, image, metres forward), along the floor and perhaps back again."""
    tops, image = list(range(FLOOR_LENGTH - VIEW[1], -1, -64)), floor()
    for index, top in enumerate(tops + back * (tops[-1:] * 14 + tops[::-1])):
        yield START + index * PERIOD, image[top : top + VIEW[1]], (tops[0] - top) * METRES


def place_of(animal):
    """Forward and left of where the dive began."""
    _, x, y = animal
    return (FLOOR_LENGTH - VIEW[1] / 2 - y - 16) * METRES, (VIEW[0] / 2 - x - 16) * METRES


def odometry(x, y, yaw=0.0, frame_id="odom"):
    message = Blanks("nav_msgs").Odometry()
    message.header.frame_id, pose = frame_id, message.pose.pose
    pose.position.x, pose.position.y = x, y
    pose.orientation.z, pose.orientation.w = np.sin(yaw / 2), np.cos(yaw / 2)
    return message


def set_pose(point, quaternion, at, degrees=(0, 0, 0)):
    """`degrees` are roll, pitch and yaw."""
    from scipy.spatial.transform import Rotation

    point.x, point.y, point.z = map(float, at)
    turn = Rotation.from_euler("xyz", degrees, degrees=True).as_quat().tolist()
    quaternion.x, quaternion.y, quaternion.z, quaternion.w = turn


def transforms(rows, stamp=0, types=TF_TYPES):
    """A TFMessage, from rows of a parent, a child, a position and angles."""
    message = types[0].TFMessage()
    for parent, child, *pose in rows:
        message.transforms.append(it := types[1].TransformStamped())
        it.header.frame_id, it.child_frame_id = parent, child
        write_stamp(it.header, stamp)
        set_pose(it.transform.translation, it.transform.rotation, *pose)
    return message


# A vehicle that is 9 m down and 1 m up. Its camera is ahead, and its altimeter astern and lower.
MOUNTS = [
    ("base_link", "camera_link", (0.3, 0, 0), (0, 90, 0)),
    ("camera_link", "optical", (0, 0, 0), (-90, 0, -90)),
    ("base_link", "ping", (-0.2, 0, -0.25), (0, 90, 0)),
]


def vehicle_at(forward):
    return [("map", "odom", (0, 0, -9)), ("odom", "base_link", (forward - 0.3, 0, 0))]


def fix(longitude, latitude, status=0):
    message = sensor_msgs.NavSatFix()
    message.longitude, message.latitude, message.status.status = longitude, latitude, status
    return message
