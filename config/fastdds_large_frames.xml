<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS transports for camera frames. The default shared-memory segment is 512 KiB, so best effort loses most
  1080p frames. The node uses this file by itself; the camera's driver needs it too:

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds_large_frames.xml

  From Kilted on, the variable is FASTDDS_DEFAULT_PROFILES_FILE.
  UDP stays on, so other machines still reach the process.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
