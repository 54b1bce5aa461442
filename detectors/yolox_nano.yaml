# YOLOX-Nano, by Megvii.
file: yolox_nano.onnx
urls:
  - https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx
sha256: c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d
normalization: {channels: bgr, mean: [0, 0, 0], std: [1, 1, 1]}
classes: coco
license: Apache-2.0
