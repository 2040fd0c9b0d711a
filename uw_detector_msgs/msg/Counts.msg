# The animals that one camera has seen, each once. A count can fall again while the animal is in
# view, if later frames speak against it or for another class.

std_msgs/Header header          # of the last frame
builtin_interfaces/Time since   # the node's time when counting began or was last reset
string[] class_names
uint32[] counts                 # for each of class_names
