"""Plays SOURCE over DDS to a detector node, and saves what it finds under runs/.

SOURCE is a bag, a video, an image or a folder of images. With none, the demo plays test frames
from $UW_DETECTOR_DATA, or else a synthetic seabed. The options are those of `uw-detector replay`.
"""

import os
import sys
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from seabed import seabed_frames

from uw_detector import cli
from uw_detector.imaging.files import is_image_name
from uw_detector.recordings.recording import steady_stamp
from uw_detector.video.writer import video_writer

ROOT = Path(__file__).resolve().parents[2]
SYNTHETIC_FRAMES, SYNTHETIC_FPS = 90, 15


def default_source(scratch):
    """The first arguments for `uw-detector replay`."""
    data = Path(os.environ.get("UW_DETECTOR_DATA", ROOT.parent / "shared" / "data"))
    frames = data / "urpc" / "images" / "test"
    if frames.is_dir():
        print(f"Playing URPC test frames from {frames}", flush=True)
        return [str(frames), "--every", "5"]
    print(
        f"There is no data at {data}, so this is a synthetic seabed, drawn by the demo. "
        "For real footage, run scripts/demo SOURCE.",
        flush=True,
    )
    video = scratch / "synthetic-seabed.avi"
    with video_writer(video, SYNTHETIC_FPS) as write:
        for number, image in enumerate(seabed_frames(SYNTHETIC_FRAMES)):
            write(image, steady_stamp(number, SYNTHETIC_FPS))
    return [str(video)]


def main(arguments):
    if {"-h", "--help"} & set(arguments):
        print(f"usage: scripts/demo [SOURCE] [OPTION ...]\n\n{__doc__}")
        return 0
    with TemporaryDirectory() as scratch:
        if not arguments or arguments[0].startswith("-"):
            arguments = [*default_source(Path(scratch)), *arguments]
        suffix = ".jpg" if is_image_name(arguments[0]) else ".mp4"
        output = ROOT / "runs" / f"demo-{datetime.now():%Y%m%d-%H%M%S}{suffix}"
        return cli.main(["replay", "--annotated", str(output), *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
