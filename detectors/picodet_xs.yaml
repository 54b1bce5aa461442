# PP-PicoDet-XS with an LCNet backbone, from PaddleDetection.
file: picodet_xs_320_coco_lcnet.onnx
urls:
  - https://paddledet.bj.bcebos.com/deploy/third_engine/picodet_xs_320_coco_lcnet.onnx
sha256: e83deca19863b127e702ae340ed7f7455334471886f0251413be459142a08aec
normalization: {channels: rgb, mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]}
classes: coco
license: Apache-2.0
