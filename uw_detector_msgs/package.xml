<?xml version="1.0"?>
<package format="3">
  <name>uw_detector_msgs</name>
  <version>0.7.1</version>
  <description>The interfaces of uw_detector that no standard message covers.</description>
  <maintainer email="maintainers@users.noreply.uwdetector.example">Uwdetector maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>sensor_msgs</depend>
  <depend>std_msgs</depend>
  <depend>vision_msgs</depend>

  <exec_depend>rosidl_default_runtime</exec_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
