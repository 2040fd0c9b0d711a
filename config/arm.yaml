# An ARM board, such as an Orange Pi 5 or a Raspberry Pi 5. docs/node.md describes every parameter.
/**:
  ros__parameters:
    model: swift
    device: cpu
    max_rate: 10.0  # leaves time for the rest of the vehicle, and less heat in the hull
    annotated_size: 640
    jpeg_quality: 60
