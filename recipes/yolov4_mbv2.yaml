# The most accurate variant of YOLOv4-MBv2 for a Jetson Nano.
format: 1
space: yolov4_mbv2
baseline: yolov4_mbv2
profile: jetson_nano_10w
budget: 33ms
time: 1h
