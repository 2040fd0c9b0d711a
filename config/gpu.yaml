# A vehicle with an NVIDIA GPU, such as a Jetson. docs/node.md describes every parameter.
/**:
  ros__parameters:
    model: bse
    device: cuda  # named, so that a missing GPU is an error and not a slow dive
    annotated_size: 1280
