# NanoDet-Plus-m, by RangiLyu.
file: nanodet-plus-m_416.onnx
urls:
  - https://github.com/RangiLyu/nanodet/releases/download/v1.0.0-alpha-1/nanodet-plus-m_416.onnx
sha256: 59d2f166088889c902f523bf08079391993491324f0d84847e3c4016a8f7cc3d
normalization: {channels: bgr, mean: [103.53, 116.28, 123.675], std: [57.375, 57.12, 58.395]}
classes: coco
license: Apache-2.0
