"""`python -m uw_detector` is the `uw-detector` command."""

from uw_detector.cli import main

raise SystemExit(main())
