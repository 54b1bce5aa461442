# The default search space: COCO-pretrained detectors, and Ghost and MobileNet backbones with APM, AFFM and Mish as choices.
format: 1
size: {from: 128, to: 768, step: 32}  # each square size is adapted to the dataset's aspect ratio
apm: {one_of: [false, true]}
activation: {one_of: [relu6, mish]}

backbone:
  one_of:
    - family: mobilenet_v4
      kernel: &kernel {one_of: [5, 3]}
      stages:
        - {depth: 1, width: {one_of: [24, 32]}, expansion: &expansion {one_of: [0.5, 0.75, 1.0]}}
        - {depth: 1, width: {one_of: [48, 56, 64]}, expansion: *expansion}
        - {depth: {from: 2, to: 6, step: 1}, width: {one_of: [64, 80, 96]}, expansion: *expansion}
        - {depth: {from: 2, to: 6, step: 1}, width: {one_of: [96, 112, 128]}, expansion: *expansion}
    - family: mobilenet_v2
      stages:
        - {depth: 1, width: 16}
        - {depth: {one_of: [1, 2]}, width: {one_of: [16, 24]}, expansion: *expansion}
        - {depth: {one_of: [2, 3]}, width: {one_of: [24, 32]}, expansion: *expansion}
        - {depth: {one_of: [2, 3, 4]}, width: {one_of: [48, 56, 64]}, expansion: *expansion}
        - {depth: {one_of: [1, 2, 3]}, width: {one_of: [64, 80, 96]}, expansion: *expansion}
        - {depth: {one_of: [1, 2, 3]}, width: {one_of: [112, 136, 160]}, expansion: *expansion}
        - {depth: {one_of: [0, 1]}, width: {one_of: [224, 272, 320]}, expansion: *expansion}
    - family: ghost
      kernel: *kernel
      stages:
        - {depth: 1, width: 16}
        - {depth: {one_of: [1, 2]}, width: {one_of: [16, 24]}, expansion: *expansion}
        - {depth: {one_of: [1, 2]}, width: {one_of: [32, 40]}, expansion: *expansion}
        - {depth: {one_of: [2, 3, 4]}, width: {one_of: [48, 64, 80]}, expansion: *expansion}
        - {depth: {one_of: [1, 2]}, width: {one_of: [80, 96, 112]}, expansion: *expansion}
        - {depth: {from: 1, to: 5, step: 1}, width: {one_of: [112, 136, 160]}, expansion: *expansion}
    # Pretrained detectors, in order of preference. They keep their own neck, head and activation.
    - family: picodet_s_esnet
    - family: yolox_nano
    - family: picodet_s
    - family: picodet_xs
    - family: nanodet_plus_m
    - family: picodet_m
    - family: yolox_tiny

neck:
  width: {one_of: [48, 64, 80, 96]}
  taper: {one_of: [1.0, 0.5]}
  depth: {one_of: [1, 2]}
  fusion: [&fusion {one_of: [concat, affm]}, *fusion, *fusion]
  spp: {one_of: [false, true]}
  bottom_up: {one_of: [false, true]}
  convolution: {one_of: [dense, separable, ghost]}

head:
  levels: {one_of: [[8, 16, 32], [4, 8, 16, 32], [16, 32], [8, 16]]}  # the backbone ends at the largest stride
  width: {one_of: [48, 64, 80, 96]}
  depth: {one_of: [1, 2]}
  decoupled: {one_of: [false, true]}
