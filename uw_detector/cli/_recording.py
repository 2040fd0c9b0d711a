"""The options of the commands that read a recording and save what was found in it."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from uw_detector.cli import _signals
from uw_detector.cli._numbers import positive
from uw_detector.errors import UwDetectorError
from uw_detector.video.names import VIDEO_SUFFIXES, WRITTEN_SUFFIXES

if TYPE_CHECKING:
    from uw_detector.detections import Detections
    from uw_detector.recordings import Frame, Recording
    from uw_detector.recordings.outputs import Save

    Outputs = dict[Path, Callable[[Path, Sequence[str]], AbstractContextManager[Save]]]


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source",
        help="a bag, a video, an image, a folder of images, udp://, rtsp:// or an SDP file",
    )
    add("--topic", help="the bag's image topic, if it has several")
    add("--every", type=positive(int), default=1, metavar="N", help="use one frame in N")
    add("--frames", type=positive(int), metavar="N", help="stop after N frames")


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outputs (with none, each detection is printed)")
    add = partial(group.add_argument, type=Path)
    add("--annotated", metavar="PATH", help="boxes drawn: a video, a picture or a folder of them")
    add("--coco", metavar="FILE", help="COCO JSON")
    add("--csv", metavar="FILE", help="a row for each detection")
    add("--yolo", metavar="FOLDER", help="images and YOLO labels, to correct in a labelling tool")
    add("--bag", metavar="FOLDER", help="a ROS 2 bag of vision_msgs/Detection2DArray")
    group.add_argument("--overwrite", action="store_true", help="replace outputs that exist")


def chosen_frames(args: argparse.Namespace, recording: Recording) -> Iterator[Frame]:
    from uw_detector.recordings import progress

    frames = islice(recording.frames(args.every), args.frames)
    # A stream has no other end, so Ctrl-C keeps what was found.
    with _signals.handled(lambda _: setattr(recording, "stopped", True), recording.live):
        yield from progress(frames, frame_count(args, recording), recording.path.name)


def plan_outputs(args: argparse.Namespace, recording: Recording) -> Outputs:
    """Checks every destination, before any work is done."""
    from uw_detector.imaging.files import is_image_name
    from uw_detector.recordings import outputs
    from uw_detector.recordings.destinations import check_destination
    from uw_detector.recordings.images import ImageRecording

    planned: Outputs = {}

    def plan(
        path: Path | None, output: Callable[..., AbstractContextManager[Save]], folder: bool
    ) -> None:
        if path is not None:
            if isinstance(recording, ImageRecording) and recording.includes(path):
                raise UwDetectorError(f"{path} is part of the input: choose another name")
            check_destination(path, recording.path, args.overwrite, folder)
            if path.resolve() in map(Path.resolve, planned):
                raise UwDetectorError(f"{path} is given for two outputs")
            planned[path] = output

    plan(args.coco, outputs.coco_output, folder=False)
    plan(args.csv, outputs.csv_output, folder=False)
    plan(args.yolo, outputs.yolo_output, folder=True)
    plan(args.bag, outputs.bag_output, folder=True)
    path = args.annotated
    if path and path.suffix.lower() in VIDEO_SUFFIXES:
        if path.suffix.lower() not in WRITTEN_SUFFIXES:
            raise UwDetectorError(
                f"cannot write {path}: choose one of {', '.join(WRITTEN_SUFFIXES)}"
            )
        plan(path, partial(outputs.video_output, fps=recording.fps / args.every), folder=False)
    elif path and is_image_name(path.name):
        if frame_count(args, recording) != 1:
            raise UwDetectorError(f"{path} can hold only one frame: name a video or a folder")
        plan(path, outputs.picture_output, folder=False)
    else:
        plan(path, outputs.pictures_output, folder=True)
    return planned


def save_results(
    results: Iterable[tuple[Frame, Detections | None]], class_names: Sequence[str], outputs: Outputs
) -> None:
    """Writes the outputs, and prints what was found and how fast. None is a dropped frame."""
    from uw_detector.detections import Detections

    counts: Counter[int] = Counter()
    frames, start = 0, perf_counter()
    with ExitStack() as stack:
        savers = {path: stack.enter_context(outputs[path](path, class_names)) for path in outputs}
        videos = [save for path, save in savers.items() if path.suffix.lower() in WRITTEN_SUFFIXES]
        for frame, found in results:
            if found is None:
                # A video keeps its pace. Elsewhere, no boxes would say that nothing was there.
                for save in videos:
                    save(frame, Detections())
                continue
            for save in savers.values() or [partial(_print_detections, class_names)]:
                save(frame, found)
            counts.update(found.class_ids.tolist())
            frames += 1
    tally = ", ".join(f"{number} {class_names[key]}" for key, number in counts.most_common())
    pace = f"{frames} frames at {frames / (perf_counter() - start):.1f} a second"
    print(f"Found in {pace if frames > 1 else '1 frame'}: {tally or 'nothing'}")
    for path in outputs:
        print(f"Saved {path}")


def _print_detections(class_names: Sequence[str], frame: Frame, found: Detections) -> None:
    from tqdm import tqdm

    lines = [
        f"{frame.name}  {class_names[class_id]:<12} {score:.2f} "
        + "".join(f"{side:6.0f}" for side in box)
        for box, score, class_id in zip(found.boxes, found.scores, found.class_ids, strict=True)
    ]
    if lines:
        tqdm.write("\n".join(lines))


def frame_count(args: argparse.Namespace, recording: Recording) -> int | None:
    frames: int | None = args.frames
    if recording.length is None:
        return frames
    return len(range(0, recording.length, args.every)[:frames])
