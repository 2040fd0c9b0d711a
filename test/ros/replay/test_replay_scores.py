"""Holds each shipped model to its published score, on bags played through the real node."""

import json

import pytest

from uw_detector import Detector
from uw_detector.datasets import load_dataset
from uw_detector.evaluation.tally import Tally
from uw_detector.model import catalog
from uw_detector.options import DEFAULT_INPUT_SIZE, SCORING_THRESHOLD
from uw_detector.recordings import open_recording
from uw_detector.recordings.labelled_bag import write_labelled_bag

RUN = 40  # neighbouring frames, as URPC's test split is made of
TOLERANCE = 0.01  # int8 results differ by a few thousandths between processors
FIGURES = ("ap", "ap50", "ap75")


def find_data_sets(data):
    """URPC and DUO by name, be they in the data folder or the folder itself."""
    return {
        "urpc" if "urpc" in folder.name.lower() else "duo": folder
        for folder in (data, *sorted(data.iterdir()))
        if (folder / "annotations/instances_test.json").is_file()
        and (folder == data or folder.name.lower().startswith(("urpc", "duo")))
    }


@pytest.fixture(scope="module")
def bags(data, tmp_path_factory):
    """Each data set's whole test split, as a bag for each run, in every form that we write."""
    bags = {}
    for name, folder in find_data_sets(data).items():
        dataset, out = load_dataset(folder, "test"), tmp_path_factory.mktemp(name)
        for run, start in enumerate(range(0, len(dataset.samples), RUN)):
            form = {"storage": "sqlite3" if run % 2 else "mcap", "raw": run < 2}
            samples = dataset.samples[start : start + RUN]
            write_labelled_bag(out / str(run), samples, dataset.class_names, **form)
            bags.setdefault(name, []).append(open_recording(out / str(run)))
    if not bags:
        pytest.skip(f"{data} holds neither URPC nor DUO")
    return bags


def figures(results, model_classes, data_classes):
    tally = Tally("model", model_classes, data_classes, threshold=1)
    for frame, found, *_ in results:
        tally.add(frame, found)
    scores = tally.result("").scores
    return {name: getattr(scores, name) for name in FIGURES}


@pytest.mark.parametrize("model", catalog.shipped_models())
def test_a_shipped_model_keeps_its_score_through_the_node(ros, bags, model):
    from uw_detector.ros.replay import start_node

    published = json.loads((catalog.SHIPPED_FOLDER / "scores.json").read_text())[model]
    published = published["urpc/test"][str(DEFAULT_INPUT_SIZE)]
    for name, runs in bags.items():
        with start_node(model=model, score_threshold=SCORING_THRESHOLD) as player:
            replies = (reply for run in runs for reply in player.play(run))
            live = figures(replies, player.class_names, runs[0].class_names)
        print(f"{model} on {name}: {live}")
        if name == "urpc":
            assert live == pytest.approx({key: published[key] for key in FIGURES}, abs=TOLERANCE)
        else:
            # No DUO score is published. The node must give the offline one, and it must be sane.
            detector = Detector(model, score_threshold=SCORING_THRESHOLD)
            results = ((frame, detector(frame.image)) for run in runs for frame in run)
            offline = figures(results, detector.class_names, runs[0].class_names)
            assert live == pytest.approx(offline, abs=0.001)
            assert live["ap50"] > published["ap50"] / 2


@pytest.mark.parametrize("model", catalog.shipped_models())
def test_a_shipped_model_keeps_its_false_alarms_through_the_node(ros, data, tmp_path, model):
    from uw_detector.ros.replay import start_node

    if not (data / "elsewhere").is_dir():
        pytest.skip(f"{data} holds no frames without animals")
    dataset = load_dataset(data / "elsewhere", "test")
    write_labelled_bag(tmp_path / "bag", dataset.samples, dataset.class_names)
    with start_node(model=model) as player:
        alarms = [len(it.found) > 0 for it in player.play(open_recording(tmp_path / "bag"))]
    published = json.loads((catalog.SHIPPED_FOLDER / "scores.json").read_text())[model]
    share = published["elsewhere/test"][str(DEFAULT_INPUT_SIZE)]["frames_with_false_alarm"]
    assert sum(alarms) / len(alarms) == pytest.approx(share, abs=3 * TOLERANCE)


@pytest.mark.parametrize("place", [".", "DUO", "duo"])
def test_duo_is_found_in_the_data_folder(tmp_path, place):
    (tmp_path / place / "annotations").mkdir(parents=True)
    (tmp_path / place / "annotations/instances_test.json").touch()
    assert find_data_sets(tmp_path) == {"duo": tmp_path / place}
