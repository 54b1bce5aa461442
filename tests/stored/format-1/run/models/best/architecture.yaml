format: 1
size: [96, 128]
apm: false
activation: relu6
backbone:
  family: mobilenet_v4
  stages:
  - {depth: 1, width: 16, expansion: 1.0}
  - {depth: 1, width: 16, expansion: 1.0}
neck:
  width: 16
  depth: 1
  fusion: [concat]
  spp: false
  bottom_up: false
  convolution: dense
  kernel: 3
head:
  levels: [8]
  width: 16
  depth: 1
  decoupled: false
