"""Stands in for `ros2 bag play`, taking only options that Humble's and Jazzy's both have."""

import argparse
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path

from uw_detector.recordings.bag import Bag
from uw_detector.ros.side_node import SideNode

parser = argparse.ArgumentParser()
parser.add_argument("bag", type=Path)
for option in ("--topics", "--remap"):
    parser.add_argument(option, nargs="+")
for option in ("--rate", "--delay"):
    parser.add_argument(option, type=float)
for option in ("--read-ahead-queue-size", "--wait-for-all-acked"):
    parser.add_argument(option, type=int)
parser.add_argument("--disable-keyboard-controls", action="store_true")
args = parser.parse_args()

bag, names = Bag(args.bag), dict(rule.split(":=") for rule in args.remap)
with closing(SideNode("player")) as side:
    publishers = {}
    for topic in bag.topics.keys() & args.topics:
        package, _, name = bag.topics[topic].type.split("/")
        kind = getattr(import_module(f"{package}.msg"), name)
        publishers[topic] = side.node.create_publisher(kind, names[topic], 10)
    time.sleep(args.delay)
    last = None
    for topic, recorded, data, *_ in bag.records(publishers):
        time.sleep((recorded - (last or recorded)) / 1e9 / args.rate)
        publishers[topic].publish(bytes(data))
        last = recorded
    time.sleep(0.5)
