cmake_minimum_required(VERSION 3.16)
project(uw_detector_msgs)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Counts.msg
  msg/Statistics.msg
  srv/Detect.srv
  srv/ResetCounts.srv
  DEPENDENCIES builtin_interfaces sensor_msgs std_msgs vision_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
