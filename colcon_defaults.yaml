# For colcon run in this folder. It stops at the first package.xml, so it would miss the second.
build: &both
  base-paths: [., uw_detector_msgs]
list: *both
test: *both
