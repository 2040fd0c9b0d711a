<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with a 32 MB shared-memory segment in place of 512 KB, and UDP as usual.
     The sender's segment carries a frame, so the camera's process needs this file:
       export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml
     From Kilted on, the variable is FASTDDS_DEFAULT_PROFILES_FILE. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_frames</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uw_detector" is_default_profile="true">
    <rtps>
      <!-- A new process often waits for the next announcement, usually 3 s apart. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>large_frames</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
