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
calibrated_from: AMD EPYC, family 25 model 1 (onnxruntime, int8, 1 thread)
costs_ms: {arithmetic_melements: 0.58794, average_melements: 1.2793, concat_launches: 0.0099002, concat_melements: 0.23051, dense_edge_mmacs: 0.0039623,
  dense_mmacs: 0.00067239, dense_padded_mmacs: 0.0068224, dense_past_l3_melements: 1.0304, dense_read_melements: 0.36429, dense_tiled_mmacs: 0.0023172,
  dense_written_melements: 0.43748, depthwise_edge_mmacs: 1.2695, depthwise_padded_mmacs: 0.028993, depthwise_remainder_mmacs: 0.51734, depthwise_written_melements: 0.26094,
  elementwise_launches: 0.0043837, elementwise_past_l3_melements: 0.27726, exp_melements: 1.5344, grouped_mmacs: 0.11659, matmul_melements: 3.5319,
  mish_melements: 3.4017, mweights: 0.31003, piecewise_melements: 1.3747, pointwise_edge_mmacs: 0.0014392, pointwise_padded_mmacs: 0.0013554,
  pointwise_tiled_mmacs: 0.0089223, pointwise_written_melements: 0.29955, pool_launches: 0.026008, pool_melements: 0.23759, pow_melements: 3.5319,
  wide_depthwise_edge_mmacs: 0.1316}
most: {arithmetic_melements: 26.296, average_melements: 8.0225, concat_launches: 50.0, concat_melements: 25.697, dense_edge_mmacs: 147.31, dense_mmacs: 20681.0,
  dense_padded_mmacs: 17804.0, dense_past_l3_melements: 23.101, dense_read_melements: 25.657, dense_tiled_mmacs: 25544.0, dense_written_melements: 20.607,
  depthwise_edge_mmacs: 2.1925, depthwise_padded_mmacs: 244.22, depthwise_remainder_mmacs: 50.259, depthwise_written_melements: 27.136, elementwise_launches: 134.0,
  elementwise_past_l3_melements: 69.468, exp_melements: 32.516, matmul_melements: 1.7695, mish_melements: 38.689, mweights: 5.0342, piecewise_melements: 73.82,
  pointwise_edge_mmacs: 114.94, pointwise_padded_mmacs: 6572.3, pointwise_tiled_mmacs: 6961.8, pointwise_written_melements: 43.124, pool_launches: 15.0,
  pool_melements: 30.413, pow_melements: 1.7695, wide_depthwise_edge_mmacs: 8.3712}
error:
  left_out: networks
  mean: 0.0675
  within_a_tenth: 0.7667
  upper_factor: 1.5079
  by_family: {ghost: 0.0749, mobilenet_v2: 0.0694, mobilenet_v4: 0.0544, nanodet_plus_m: 0.063, picodet_m: 0.0575, picodet_s: 0.0107, picodet_s_esnet: 0.1111,
    picodet_xs: 0.0475, yolox_nano: 0.1072, yolox_tiny: 0.0565}
  drift: 0.4537
measurements:
- network: 496f8868b0aa
  family: mobilenet_v4
  size: [192, 192]
  latency_ms: 2.6971
  spread: 0.0303
  scale: 1.0
- network: a150f9795b36
  family: ghost
  size: [704, 704]
  latency_ms: 68.664
  spread: 0.0176
  scale: 1.0
- network: c43323243c71
  family: picodet_s_esnet
  size: [160, 160]
  latency_ms: 5.883
  spread: 0.0275
  scale: 1.0
- network: a0b6b803f368
  family: mobilenet_v2
  size: [704, 704]
  latency_ms: 57.463
  spread: 0.0596
  scale: 1.0
- network: 478fb5f5e0f6
  family: nanodet_plus_m
  size: [672, 672]
  latency_ms: 82.281
  spread: 0.0075
  scale: 1.0
- network: 7cd2113ab34b
  family: picodet_m
  size: [768, 768]
  latency_ms: 231.62
  spread: 0.0283
  scale: 1.0
- network: 716b49c9aafa
  family: yolox_nano
  size: [192, 192]
  latency_ms: 6.697
  spread: 0.0698
  scale: 1.0
- network: 4d5e8ada8d5e
  family: yolox_tiny
  size: [384, 384]
  latency_ms: 56.92
  spread: 0.0153
  scale: 1.0
- network: 4822503f83f2
  family: picodet_s
  size: [160, 160]
  latency_ms: 5.7126
  spread: 0.0616
  scale: 1.0
- network: fa3fce69355e
  family: picodet_xs
  size: [544, 544]
  latency_ms: 52.063
  spread: 0.0344
  scale: 1.0
- network: bb094ce666e4
  family: mobilenet_v4
  size: [128, 128]
  latency_ms: 1.5097
  spread: 0.0657
  scale: 1.0
- network: f5d6ba20e1ca
  family: mobilenet_v4
  size: [736, 736]
  latency_ms: 36.154
  spread: 0.1661
  scale: 1.0
- network: 5af9cc698d6f
  family: ghost
  size: [288, 288]
  latency_ms: 10.479
  spread: 0.019
  scale: 1.0
- network: d913eacf945b
  family: ghost
  size: [352, 352]
  latency_ms: 57.091
  spread: 0.1032
  scale: 1.0
- network: 186dd96c433c
  family: mobilenet_v2
  size: [736, 736]
  latency_ms: 79.538
  spread: 0.0269
  scale: 1.0
- network: 730669b86d15
  family: mobilenet_v4
  size: [512, 512]
  latency_ms: 106.51
  spread: 0.0947
  scale: 1.0
- network: 2ae4c6a85a41
  family: mobilenet_v2
  size: [128, 128]
  latency_ms: 6.8273
  spread: 0.0394
  scale: 1.0
- network: 58595d9d74d5
  family: yolox_nano
  size: [736, 736]
  latency_ms: 93.277
  spread: 0.0034
  scale: 1.0
- network: d79faf114d4f
  family: picodet_m
  size: [128, 128]
  latency_ms: 8.3477
  spread: 0.0356
  scale: 1.0
- network: c8bbb3ce6bd8
  family: mobilenet_v2
  size: [512, 512]
  latency_ms: 39.637
  spread: 0.0072
  scale: 1.0
- network: 3379e91fb9aa
  family: yolox_tiny
  size: [128, 128]
  latency_ms: 7.7367
  spread: 0.0303
  scale: 1.0
- network: 37666c984b9f
  family: ghost
  size: [768, 768]
  latency_ms: 78.921
  spread: 0.0245
  scale: 1.0
- network: 5c19691134db
  family: mobilenet_v4
  size: [608, 608]
  latency_ms: 69.074
  spread: 0.0172
  scale: 1.0
- network: 4694289ed6fd
  family: mobilenet_v4
  size: [320, 320]
  latency_ms: 11.082
  spread: 0.0046
  scale: 1.0
- network: 592740e5c2f0
  family: picodet_xs
  size: [128, 128]
  latency_ms: 3.2644
  spread: 0.0824
  scale: 1.0
- network: 67d402a987a1
  family: mobilenet_v4
  size: [512, 512]
  latency_ms: 33.549
  spread: 0.0952
  scale: 1.0
- network: 91b58ba42687
  family: ghost
  size: [768, 768]
  latency_ms: 543.85
  spread: 0.0258
  scale: 1.0
- network: b285a171a33e
  family: nanodet_plus_m
  size: [224, 224]
  latency_ms: 8.5466
  spread: 0.0094
  scale: 1.0
- network: bebc55db9077
  family: picodet_s_esnet
  size: [576, 576]
  latency_ms: 47.591
  spread: 0.0597
  scale: 1.0
- network: c87aef294cbe
  family: ghost
  size: [768, 768]
  latency_ms: 120.88
  spread: 0.0691
  scale: 1.0
- network: 30d815283d3d
  family: ghost
  size: [224, 224]
  latency_ms: 7.5874
  spread: 0.0171
  scale: 1.0
- network: da25157860cd
  family: mobilenet_v2
  size: [736, 736]
  latency_ms: 176.85
  spread: 0.0295
  scale: 1.0
- network: b578f47d607b
  family: mobilenet_v2
  size: [576, 576]
  latency_ms: 32.781
  spread: 0.0113
  scale: 1.0
- network: 560ea1ade171
  family: ghost
  size: [288, 288]
  latency_ms: 14.352
  spread: 0.0057
  scale: 1.0
- network: 5cc6e7efd8dc
  family: mobilenet_v2
  size: [352, 352]
  latency_ms: 36.621
  spread: 0.0259
  scale: 1.0
- network: 9530e52ff046
  family: mobilenet_v2
  size: [416, 416]
  latency_ms: 43.848
  spread: 0.014
  scale: 1.0
- network: 72d528d7a758
  family: mobilenet_v4
  size: [480, 480]
  latency_ms: 21.072
  spread: 0.06
  scale: 1.0
- network: 5b9ffff04739
  family: yolox_nano
  size: [608, 608]
  latency_ms: 53.485
  spread: 0.0616
  scale: 1.0
- network: 2989ebebc98b
  family: picodet_xs
  size: [768, 768]
  latency_ms: 104.8
  spread: 0.0354
  scale: 1.0
- network: e45424506cbc
  family: picodet_s_esnet
  size: [128, 128]
  latency_ms: 4.5066
  spread: 0.0523
  scale: 1.0
- network: cde08f9a1b84
  family: mobilenet_v2
  size: [320, 320]
  latency_ms: 19.343
  spread: 0.0136
  scale: 1.0
- network: '425710119062'
  family: nanodet_plus_m
  size: [512, 512]
  latency_ms: 42.212
  spread: 0.0864
  scale: 1.0
- network: 23b2be7ecafd
  family: ghost
  size: [704, 704]
  latency_ms: 69.61
  spread: 0.0198
  scale: 1.0
- network: b1f601e8bbfd
  family: mobilenet_v4
  size: [192, 192]
  latency_ms: 4.0337
  spread: 0.0151
  scale: 1.0
- network: 8b8b85215623
  family: mobilenet_v4
  size: [704, 704]
  latency_ms: 142.35
  spread: 0.0504
  scale: 1.0
- network: 3cb909bc1498
  family: ghost
  size: [256, 256]
  latency_ms: 9.0965
  spread: 0.0342
  scale: 1.0
- network: 925d9ee119b7
  family: yolox_tiny
  size: [288, 288]
  latency_ms: 31.562
  spread: 0.0125
  scale: 1.0
- network: 3e2400aeb7a2
  family: picodet_m
  size: [288, 288]
  latency_ms: 31.201
  spread: 0.0087
  scale: 1.0
- network: f46ee095176e
  family: mobilenet_v2
  size: [320, 320]
  latency_ms: 18.173
  spread: 0.0209
  scale: 1.0
- network: 0dcef57ab130
  family: mobilenet_v2
  size: [320, 320]
  latency_ms: 13.382
  spread: 0.0118
  scale: 1.0
- network: 4f51547a102f
  family: picodet_s_esnet
  size: [128, 128]
  latency_ms: 4.0396
  spread: 0.0152
  scale: 1.0
- network: 2144eb0b3495
  family: picodet_m
  size: [768, 768]
  latency_ms: 233.68
  spread: 0.0307
  scale: 1.0
- network: c8b30c36b116
  family: ghost
  size: [544, 544]
  latency_ms: 64.588
  spread: 0.0872
  scale: 1.0
- network: 6168c2935401
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 2.7737
  spread: 0.019
  scale: 1.0
- network: 8e6c54022017
  family: mobilenet_v4
  size: [576, 576]
  latency_ms: 20.537
  spread: 0.0038
  scale: 1.0
- network: 9f272f53e436
  family: ghost
  size: [128, 128]
  latency_ms: 4.3981
  spread: 0.0748
  scale: 1.0
- network: 7bbeb58826f3
  family: mobilenet_v4
  size: [704, 704]
  latency_ms: 62.411
  spread: 0.0295
  scale: 1.0
- network: ff0a3d7d59c8
  family: yolox_tiny
  size: [768, 768]
  latency_ms: 223.63
  spread: 0.0716
  scale: 1.0
- network: 9148909d7b66
  family: mobilenet_v2
  size: [768, 768]
  latency_ms: 105.82
  spread: 0.046
  scale: 1.0
- network: f62204d36986
  family: picodet_xs
  size: [160, 160]
  latency_ms: 5.9124
  spread: 0.0263
  scale: 1.0
