# AMD EPYC (Zen 3, without VNNI) under onnxruntime INT8 on one thread, measured. For another CPU, use the cpu recipe.
# Written by: archsearch profile --runtime onnxruntime --precision int8 --threads 1 --time 5m
format: 1
device:
  name: AMD EPYC, family 25 model 1
  runtime: onnxruntime
  precision: int8
  threads: 1
  versions: {onnxruntime: 1.32.0}
origin: measured
setup: {runtime: onnxruntime, processor: cpu, threads: 1, precision: int8}
calibrated_from: AMD EPYC, family 26 model 2 (onnxruntime, int8, 1 thread)
costs_ms: {average_melements: 0.92062, concat_launches: 0.027931, concat_mpixels: 23.744, concat_past_l3_melements: 0.05079, copy_launches: 0.097436,
  copy_melements: 2.4998, copy_past_l3_melements: 3.1014, dense_edge_mmacs: 0.0010629, dense_launches: 1.4154e-05, dense_mmacs: 0.0035297, dense_padded_mmacs: 0.0044025,
  dense_past_l3_melements: 0.5167, dense_tiled_mmacs: 0.0040783, depthwise_edge_mmacs: 1.6111, depthwise_remainder_mmacs: 0.13539, elementwise_launches: 0.0033718,
  elementwise_past_l3_melements: 0.77841, exp_melements: 1.2061, gate_melements: 1.5379, grouped_mmacs: 0.1679, matmul_melements: 6.1672, mish_melements: 4.446,
  piecewise_melements: 2.5748, pointwise_edge_mmacs: 0.10343, pointwise_past_l3_melements: 0.35552, pointwise_read_melements: 1.6823, pointwise_written_melements: 0.089614,
  pool_launches: 0.025298, pool_past_l3_melements: 1.285, pow_melements: 6.1672, stem_padded_mmacs: 0.098739, winograd_mweights: 0.36663}
most: {average_melements: 8.0225, concat_launches: 50.0, concat_mpixels: 1.6249, concat_past_l3_melements: 29.669, copy_launches: 3.0, copy_melements: 4.6449,
  copy_past_l3_melements: 2.3265, dense_edge_mmacs: 147.31, dense_launches: 31.0, dense_mmacs: 20681.0, dense_padded_mmacs: 17804.0, dense_past_l3_melements: 23.101,
  dense_tiled_mmacs: 25544.0, depthwise_edge_mmacs: 2.1925, depthwise_remainder_mmacs: 50.259, elementwise_launches: 131.0, elementwise_past_l3_melements: 69.468,
  exp_melements: 17.981, gate_melements: 6.5468, matmul_melements: 1.7695, mish_melements: 38.689, piecewise_melements: 73.82, pointwise_edge_mmacs: 114.94,
  pointwise_past_l3_melements: 34.011, pointwise_read_melements: 48.764, pointwise_written_melements: 43.124, pool_launches: 15.0, pool_past_l3_melements: 1.4419,
  pow_melements: 1.7695, stem_padded_mmacs: 255.69, winograd_mweights: 2.1617}
error:
  left_out: networks
  mean: 0.054
  within_a_tenth: 0.8333
  upper_factor: 1.3183
  by_family: {ghost: 0.076, mobilenet_v2: 0.071, mobilenet_v4: 0.0481, nanodet_plus_m: 0.0636, picodet_m: 0.0413, picodet_s: 0.0351, picodet_s_esnet: 0.0521,
    picodet_xs: 0.0229, yolox_nano: 0.0718, yolox_tiny: 0.0174}
  drift: 0.4995
measurements:
- network: 496f8868b0aa
  family: mobilenet_v4
  size: [192, 192]
  latency_ms: 4.1994
  spread: 0.0531
  scale: 1.0
- network: c43323243c71
  family: picodet_s_esnet
  size: [160, 160]
  latency_ms: 10.9
  spread: 0.0329
  scale: 1.0
- network: a150f9795b36
  family: ghost
  size: [704, 704]
  latency_ms: 104.83
  spread: 0.0631
  scale: 1.0
- network: 7cd2113ab34b
  family: picodet_m
  size: [768, 768]
  latency_ms: 368.39
  spread: 0.0106
  scale: 1.0
- network: 478fb5f5e0f6
  family: nanodet_plus_m
  size: [672, 672]
  latency_ms: 142.06
  spread: 0.0395
  scale: 1.0
- network: 9148909d7b66
  family: mobilenet_v2
  size: [768, 768]
  latency_ms: 147.3
  spread: 0.065
  scale: 1.0
- network: 4822503f83f2
  family: picodet_s
  size: [160, 160]
  latency_ms: 9.6942
  spread: 0.0236
  scale: 1.0
- network: 09dd9b5e934d
  family: yolox_tiny
  size: [544, 544]
  latency_ms: 145.32
  spread: 0.0091
  scale: 1.0
- network: 58e7863b209b
  family: picodet_xs
  size: [704, 704]
  latency_ms: 138.71
  spread: 0.0218
  scale: 1.0
- network: 716b49c9aafa
  family: yolox_nano
  size: [192, 192]
  latency_ms: 10.029
  spread: 0.0285
  scale: 1.0
- network: bb094ce666e4
  family: mobilenet_v4
  size: [128, 128]
  latency_ms: 2.2272
  spread: 0.0325
  scale: 1.0
- network: f5d6ba20e1ca
  family: mobilenet_v4
  size: [736, 736]
  latency_ms: 48.388
  spread: 0.0093
  scale: 1.0
- network: 5af9cc698d6f
  family: ghost
  size: [288, 288]
  latency_ms: 14.482
  spread: 0.0132
  scale: 1.0
- network: 4694289ed6fd
  family: mobilenet_v4
  size: [320, 320]
  latency_ms: 15.929
  spread: 0.008
  scale: 1.0
- network: 9530e52ff046
  family: mobilenet_v2
  size: [416, 416]
  latency_ms: 62.124
  spread: 0.0061
  scale: 1.0
- network: d79faf114d4f
  family: picodet_m
  size: [128, 128]
  latency_ms: 11.966
  spread: 0.018
  scale: 1.0
- network: 2ae4c6a85a41
  family: mobilenet_v2
  size: [128, 128]
  latency_ms: 9.8121
  spread: 0.0153
  scale: 1.0
- network: b578f47d607b
  family: mobilenet_v2
  size: [576, 576]
  latency_ms: 45.543
  spread: 0.022
  scale: 1.0
- network: 5c19691134db
  family: mobilenet_v4
  size: [608, 608]
  latency_ms: 93.159
  spread: 0.0469
  scale: 1.0
- network: 72d528d7a758
  family: mobilenet_v4
  size: [480, 480]
  latency_ms: 31.909
  spread: 0.0086
  scale: 1.0
- network: 3379e91fb9aa
  family: yolox_tiny
  size: [128, 128]
  latency_ms: 10.311
  spread: 0.0378
  scale: 1.0
- network: 592740e5c2f0
  family: picodet_xs
  size: [128, 128]
  latency_ms: 5.1113
  spread: 0.0563
  scale: 1.0
- network: b285a171a33e
  family: nanodet_plus_m
  size: [224, 224]
  latency_ms: 15.164
  spread: 0.0472
  scale: 1.0
- network: 186dd96c433c
  family: mobilenet_v2
  size: [736, 736]
  latency_ms: 107.96
  spread: 0.0102
  scale: 1.0
- network: 5929c23fa00a
  family: picodet_xs
  size: [512, 512]
  latency_ms: 62.865
  spread: 0.0136
  scale: 1.0
- network: 5cc6e7efd8dc
  family: mobilenet_v2
  size: [352, 352]
  latency_ms: 50.509
  spread: 0.0258
  scale: 1.0
- network: bebc55db9077
  family: picodet_s_esnet
  size: [576, 576]
  latency_ms: 95.542
  spread: 0.0521
  scale: 1.0
- network: 67d402a987a1
  family: mobilenet_v4
  size: [512, 512]
  latency_ms: 44.935
  spread: 0.0023
  scale: 1.0
- network: 37666c984b9f
  family: ghost
  size: [768, 768]
  latency_ms: 113.0
  spread: 0.0534
  scale: 1.0
- network: d913eacf945b
  family: ghost
  size: [352, 352]
  latency_ms: 72.923
  spread: 0.0291
  scale: 1.0
- network: 3e2400aeb7a2
  family: picodet_m
  size: [288, 288]
  latency_ms: 48.178
  spread: 0.0359
  scale: 1.0
- network: da25157860cd
  family: mobilenet_v2
  size: [736, 736]
  latency_ms: 243.26
  spread: 0.0189
  scale: 1.0
- network: 5b9ffff04739
  family: yolox_nano
  size: [608, 608]
  latency_ms: 79.704
  spread: 0.0043
  scale: 1.0
- network: fad3b2d2572d
  family: yolox_tiny
  size: [192, 192]
  latency_ms: 20.332
  spread: 0.0106
  scale: 1.0
- network: 062f747e08df
  family: nanodet_plus_m
  size: [480, 480]
  latency_ms: 64.362
  spread: 0.0369
  scale: 1.0
- network: d2d455dcc488
  family: picodet_s_esnet
  size: [384, 384]
  latency_ms: 43.147
  spread: 0.186
  scale: 1.0
- network: 730669b86d15
  family: mobilenet_v4
  size: [512, 512]
  latency_ms: 139.17
  spread: 0.0228
  scale: 1.0
- network: 44370ada7f65
  family: mobilenet_v4
  size: [704, 704]
  latency_ms: 289.93
  spread: 0.0448
  scale: 1.0
- network: 560ea1ade171
  family: ghost
  size: [288, 288]
  latency_ms: 21.248
  spread: 0.0396
  scale: 1.0
- network: e45424506cbc
  family: picodet_s_esnet
  size: [128, 128]
  latency_ms: 6.5911
  spread: 0.0275
  scale: 1.0
- network: 30d815283d3d
  family: ghost
  size: [224, 224]
  latency_ms: 10.396
  spread: 0.0077
  scale: 1.0
- network: c2d00e6ed0e8
  family: picodet_s
  size: [544, 544]
  latency_ms: 88.213
  spread: 0.0033
  scale: 1.0
- network: cde08f9a1b84
  family: mobilenet_v2
  size: [320, 320]
  latency_ms: 30.289
  spread: 0.0081
  scale: 1.0
- network: b1f601e8bbfd
  family: mobilenet_v4
  size: [192, 192]
  latency_ms: 6.8179
  spread: 0.0137
  scale: 1.0
- network: 8b8b85215623
  family: mobilenet_v4
  size: [704, 704]
  latency_ms: 185.63
  spread: 0.0102
  scale: 1.0
- network: c8bbb3ce6bd8
  family: mobilenet_v2
  size: [512, 512]
  latency_ms: 58.981
  spread: 0.0019
  scale: 1.0
- network: a0b6b803f368
  family: mobilenet_v2
  size: [704, 704]
  latency_ms: 85.84
  spread: 0.0202
  scale: 1.0
- network: 2144eb0b3495
  family: picodet_m
  size: [768, 768]
  latency_ms: 392.45
  spread: 0.0126
  scale: 1.0
- network: c87aef294cbe
  family: ghost
  size: [768, 768]
  latency_ms: 186.76
  spread: 0.0292
  scale: 1.0
- network: 0dcef57ab130
  family: mobilenet_v2
  size: [320, 320]
  latency_ms: 17.698
  spread: 0.0426
  scale: 1.0
- network: 3cb909bc1498
  family: ghost
  size: [256, 256]
  latency_ms: 14.82
  spread: 0.0389
  scale: 1.0
- network: 4f51547a102f
  family: picodet_s_esnet
  size: [128, 128]
  latency_ms: 7.6461
  spread: 0.023
  scale: 1.0
- network: 2989ebebc98b
  family: picodet_xs
  size: [768, 768]
  latency_ms: 164.17
  spread: 0.0606
  scale: 1.0
- network: 6168c2935401
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 4.0846
  spread: 0.0067
  scale: 1.0
- network: 8e6c54022017
  family: mobilenet_v4
  size: [576, 576]
  latency_ms: 28.695
  spread: 0.0041
  scale: 1.0
- network: 9f272f53e436
  family: ghost
  size: [128, 128]
  latency_ms: 6.2765
  spread: 0.0109
  scale: 1.0
- network: 7bbeb58826f3
  family: mobilenet_v4
  size: [704, 704]
  latency_ms: 80.684
  spread: 0.0067
  scale: 1.0
- network: 925d9ee119b7
  family: yolox_tiny
  size: [288, 288]
  latency_ms: 41.255
  spread: 0.0078
  scale: 1.0
- network: 91b58ba42687
  family: ghost
  size: [768, 768]
  latency_ms: 698.42
  spread: 0.0114
  scale: 1.0
- network: d4353ecf1fe4
  family: picodet_s
  size: [224, 224]
  latency_ms: 16.85
  spread: 0.0179
  scale: 1.0
