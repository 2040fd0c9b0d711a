import sys

from uw_detector.ros.node.main import main

if __name__ == "__main__":
    sys.exit(main())
