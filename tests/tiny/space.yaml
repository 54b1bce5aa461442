size: {one_of: [96, 128]}
apm: {one_of: [false, true]}
activation: {one_of: [relu6, mish]}
backbone:
  one_of:
    - {family: mobilenet_v4, stages: [{depth: 1, width: 16}, {depth: 1, width: 16}]}
    - {family: mobilenet_v2, stages: [{depth: 1, width: 8}, &thin {depth: 1, width: 16, expansion: 0.25}, *thin]}
neck: {width: {one_of: [16, 24]}, spp: {one_of: [false, true]}, convolution: {one_of: [dense, separable]}}
head: {levels: [8], width: 16, decoupled: {one_of: [false, true]}}
