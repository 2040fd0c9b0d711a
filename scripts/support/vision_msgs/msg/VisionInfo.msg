std_msgs/Header header
string method
string database_location
int32 database_version
