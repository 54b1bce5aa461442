# YOLOX-Tiny, by Megvii.
file: yolox_tiny.onnx
urls:
  - https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_tiny.onnx
sha256: 427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7
normalization: {channels: bgr, mean: [0, 0, 0], std: [1, 1, 1]}
classes: coco
license: Apache-2.0
