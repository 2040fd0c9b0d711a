# How one camera's frames are faring.

std_msgs/Header header     # when this was measured, and the frame_id of the camera's last image
string image_topic

# Frames since the node was configured. Each one received ends in one of the four other counts.
uint64 frames_received
uint64 frames_processed    # detections were published
uint64 frames_dropped      # a newer frame came before its turn, or max_rate held it back
uint64 frames_bad          # could not be decoded
uint64 frames_failed       # the model or its runtime raised an error

# The rest covers the last five seconds. A time is a mean, and NaN when no frame was processed.
float32 input_rate         # Hz
float32 output_rate        # Hz
float32 wait_ms            # from arrival until its turn
float32 decode_ms          # from the message to BGR pixels
float32 preprocess_ms
float32 inference_ms
float32 postprocess_ms
float32 publish_ms
float32 result_age_ms      # from the frame's arrival until its detections were published
float32 max_result_age_ms
