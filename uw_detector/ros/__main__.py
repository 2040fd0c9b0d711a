import sys

from uw_detector.ros.main import main

if __name__ == "__main__":
    sys.exit(main())
