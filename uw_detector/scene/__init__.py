"""From boxes to animals: which one, where, and how many. Nothing here imports ROS."""
