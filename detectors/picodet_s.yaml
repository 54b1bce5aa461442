# PP-PicoDet-S with an LCNet backbone, from PaddleDetection.
file: picodet_s_416_coco_lcnet.onnx
urls:
  - https://paddledet.bj.bcebos.com/deploy/third_engine/picodet_s_416_coco_lcnet.onnx
sha256: d080f8d9931bf9164934a7863e989605c7b3aa7751e35be406e20aa6b68256a7
normalization: {channels: rgb, mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]}
classes: coco
license: Apache-2.0
