format: 1
size: [160, 224]
apm: false
activation: relu6
backbone:
  family: mobilenet_v4
  stages:
  - {depth: 1, width: 16, expansion: 1.0}
  - {depth: 1, width: 16, expansion: 1.0}
  kernel: 5
neck:
  layout: pyramid
  width: 16
  taper: 1.0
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
  anchors: 0
  anchor_sizes: []
