# PP-PicoDet-M with an LCNet backbone, from PaddleDetection.
file: picodet_m_416_coco_lcnet.onnx
urls:
  - https://paddledet.bj.bcebos.com/deploy/third_engine/picodet_m_416_coco_lcnet.onnx
sha256: 73175223e66d458a341be0443cb469d8ae1d83a86c1a0fe4d29b85e0770830d6
normalization: {channels: rgb, mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]}
classes: coco
license: Apache-2.0
