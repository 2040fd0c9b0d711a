"""Our interface files talk to nodes built on the real packages only if the hashes agree."""

import json

import pytest

packages = pytest.importorskip("ament_index_python.packages", reason="needs ROS 2")

UPSTREAM_HASHES = {
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    "LabelInfo": "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    "VisionInfo": "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284",
    "TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


@pytest.mark.parametrize("name", UPSTREAM_HASHES)
def test_type_hash_equals_upstreams(name):
    if not list(packages.get_package_share_path("std_msgs").glob("msg/*.json")):
        pytest.skip("Humble has no type hashes")
    package = "tf2_msgs" if name == "TFMessage" else "vision_msgs"
    description = packages.get_package_share_path(package) / "msg" / f"{name}.json"
    hashes = {
        entry["type_name"]: entry["hash_string"]
        for entry in json.loads(description.read_text())["type_hashes"]
    }
    assert hashes[f"{package}/msg/{name}"] == f"RIHS01_{UPSTREAM_HASHES[name]}"
