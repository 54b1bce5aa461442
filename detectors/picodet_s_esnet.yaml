# PP-PicoDet-S with an ESNet backbone, from PaddleDetection. The digest is that of the copy at the second URL.
file: picodet_s_416_coco.onnx
urls:
  - https://paddledet.bj.bcebos.com/deploy/third_engine/picodet_s_416_coco.onnx
  - https://raw.githubusercontent.com/hpc203/picodet-onnxruntime/dfe4d6cd0a18cd4126ee381e81df8a0b1e6ad97b/coco/picodet_s_416_coco.onnx
sha256: cdab77bdde16e4f76bec734c4e5791801d1739e4c7ec1995e0e110e04300d0c2
normalization: {channels: rgb, mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]}
classes: coco
license: Apache-2.0
