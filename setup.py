"""Written for setuptools 59, which ROS 2 Humble has and which ignores pyproject.toml."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "uw_detector"
MANIFEST = ElementTree.parse("package.xml")

EXTRAS = {
    "train": [
        "matplotlib>=3.5",
        "onnx>=1.17",
        "onnxscript>=0.5",
        "pillow>=9",
        "safetensors>=0.4",
        "torch>=2.8",
    ],
    "report": ["Jinja2>=3", "matplotlib>=3.5", "pillow>=9", "shapely>=2"],
    "tracking": ["scipy>=1.8"],
    "find": ["pillow>=9", "scipy>=1.8", "torch>=2.8", "transformers>=5"],
    "openvino": ["openvino>=2025.0"],
}


def files(pattern):
    return sorted(str(path) for path in Path().glob(pattern))


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "models/*"], "": ["*.xml", "templates/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", files("config/*")),
        (f"share/{NAME}/hook", ["resource/command_path.dsv"]),
        (f"share/{NAME}/launch", files("launch/*.launch.py")),
    ],
    install_requires=[
        # The node needs these three alone. On a Jetson, PyPI's ONNX Runtime would overwrite
        # NVIDIA's, and with it the GPU.
        "numpy>=1.21",
        "onnxruntime>=1.17; 'tegra' not in platform_release",
        "opencv-python-headless>=4.5",
        # The commands that read bags, videos and data sets. The node needs PyAV for video.
        "av>=17",
        "lz4>=3",
        "mcap>=1.7",
        "PyYAML>=5.4",
        "rosbags>=0.10.11,<0.12",  # cut ROS 1 bags are read with parts of it that are not public
        "tqdm>=4.57",
        "zstandard>=0.19",
    ],
    extras_require={
        **EXTRAS,
        "all": sorted({need for needs in EXTRAS.values() for need in needs}),
        "test": ["pytest"],  # Tells `colcon test` which runner to use.
    },
    entry_points={
        "console_scripts": [
            "detector_node = uw_detector.ros.node.main:main",
            "uw-detector = uw_detector.cli:main",
        ]
    },
    zip_safe=False,
)
