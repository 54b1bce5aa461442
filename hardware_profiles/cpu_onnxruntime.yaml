# AMD EPYC (Zen 3, without VNNI) under onnxruntime on one thread, measured. For another CPU, use the cpu recipe.
# Written by: archsearch profile --runtime onnxruntime --precision fp32 --threads 1 --time 5m
format: 1
device:
  name: AMD EPYC, family 25 model 1
  runtime: onnxruntime
  precision: fp32
  threads: 1
  versions: {onnxruntime: 1.32.0}
origin: measured
setup: {runtime: onnxruntime, processor: cpu, threads: 1, precision: fp32}
calibrated_from: AMD EPYC, family 26 model 2 (onnxruntime, fp32, 1 thread)
costs_ms: {average_melements: 0.65782, concat_launches: 0.0071085, concat_melements: 0.42165, concat_past_l3_melements: 0.12777, copy_melements: 2.3678,
  dense_edge_mmacs: 0.035481, dense_mmacs: 0.01697, dense_padded_mmacs: 0.0014965, dense_past_l3_melements: 0.011219, dense_tiled_mmacs: 0.0024498,
  depthwise_edge_mmacs: 1.0219, depthwise_mvectors: 7.0202, depthwise_past_l3_melements: 0.35468, elementwise_past_l3_melements: 0.27047, exp_melements: 0.38837,
  gate_melements: 0.20677, grouped_mmacs: 0.12464, linear_launches: 0.023319, matmul_launches: 0.046641, matmul_melements: 3.9787, mish_melements: 2.0924,
  mweights: 0.10224, piecewise_melements: 0.25651, pointwise_edge_mmacs: 0.043422, pointwise_padded_mmacs: 0.0037389, pointwise_past_l3_melements: 0.14563,
  pointwise_written_melements: 0.21452, pool_melements: 0.13585, pool_past_l3_melements: 0.49823, pow_melements: 3.9787, stem_padded_mmacs: 0.011605,
  stem_written_melements: 0.11494, wide_depthwise_edge_mmacs: 0.42138, wide_depthwise_padded_mmacs: 0.0026009, wide_depthwise_written_melements: 0.065023}
most: {average_melements: 4.4859, concat_launches: 37.0, concat_melements: 25.697, concat_past_l3_melements: 29.669, copy_melements: 4.2659, dense_edge_mmacs: 143.77,
  dense_mmacs: 10864.0, dense_padded_mmacs: 8493.5, dense_past_l3_melements: 14.974, dense_tiled_mmacs: 11105.0, depthwise_edge_mmacs: 2.5734,
  depthwise_mvectors: 3.5316, depthwise_past_l3_melements: 33.527, elementwise_past_l3_melements: 55.181, exp_melements: 32.516, gate_melements: 3.6542,
  linear_launches: 2.0, matmul_launches: 1.0, matmul_melements: 1.7695, mish_melements: 13.628, mweights: 5.0342, piecewise_melements: 73.82,
  pointwise_edge_mmacs: 114.94, pointwise_padded_mmacs: 6572.3, pointwise_past_l3_melements: 34.011, pointwise_written_melements: 42.0, pool_melements: 30.413,
  pool_past_l3_melements: 1.9656, pow_melements: 1.7695, stem_padded_mmacs: 509.61, stem_written_melements: 5.204, wide_depthwise_edge_mmacs: 8.3712,
  wide_depthwise_padded_mmacs: 478.31, wide_depthwise_written_melements: 19.132}
error:
  left_out: networks
  mean: 0.0412
  within_a_tenth: 0.9222
  upper_factor: 1.2613
  by_family: {ghost: 0.056, mobilenet_v2: 0.0406, mobilenet_v4: 0.033, nanodet_plus_m: 0.0368, picodet_m: 0.0506, picodet_s: 0.0331, picodet_s_esnet: 0.0572,
    picodet_xs: 0.0371, yolox_nano: 0.0292, yolox_tiny: 0.0264}
  drift: 0.2384
measurements:
- network: c43323243c71
  family: picodet_s_esnet
  size: [160, 160]
  latency_ms: 4.5683
  spread: 0.0146
  scale: 1.0
- network: bb094ce666e4
  family: mobilenet_v4
  size: [128, 128]
  latency_ms: 1.6176
  spread: 0.0641
  scale: 1.0
- network: a150f9795b36
  family: ghost
  size: [704, 704]
  latency_ms: 59.902
  spread: 0.0444
  scale: 1.0
- network: 716b49c9aafa
  family: yolox_nano
  size: [192, 192]
  latency_ms: 4.8459
  spread: 0.0761
  scale: 1.0
- network: 7cd2113ab34b
  family: picodet_m
  size: [768, 768]
  latency_ms: 221.28
  spread: 0.023
  scale: 1.0
- network: 478fb5f5e0f6
  family: nanodet_plus_m
  size: [672, 672]
  latency_ms: 84.596
  spread: 0.0319
  scale: 1.0
- network: 4d5e8ada8d5e
  family: yolox_tiny
  size: [384, 384]
  latency_ms: 72.865
  spread: 0.0114
  scale: 1.0
- network: 4822503f83f2
  family: picodet_s
  size: [160, 160]
  latency_ms: 4.614
  spread: 0.0105
  scale: 1.0
- network: a0b6b803f368
  family: mobilenet_v2
  size: [704, 704]
  latency_ms: 70.15
  spread: 0.0435
  scale: 1.0
- network: 58e7863b209b
  family: picodet_xs
  size: [704, 704]
  latency_ms: 74.728
  spread: 0.0471
  scale: 1.0
- network: 527b8d1255f4
  family: ghost
  size: [288, 288]
  latency_ms: 7.3844
  spread: 0.027
  scale: 1.0
- network: f5d6ba20e1ca
  family: mobilenet_v4
  size: [736, 736]
  latency_ms: 43.917
  spread: 0.0091
  scale: 1.0
- network: 496f8868b0aa
  family: mobilenet_v4
  size: [192, 192]
  latency_ms: 3.6855
  spread: 0.0546
  scale: 1.0
- network: 7c0b7672e926
  family: nanodet_plus_m
  size: [448, 448]
  latency_ms: 31.176
  spread: 0.0184
  scale: 1.0
- network: 4694289ed6fd
  family: mobilenet_v4
  size: [320, 320]
  latency_ms: 9.1215
  spread: 0.0073
  scale: 1.0
- network: 5c19691134db
  family: mobilenet_v4
  size: [608, 608]
  latency_ms: 71.83
  spread: 0.0202
  scale: 1.0
- network: d79faf114d4f
  family: picodet_m
  size: [128, 128]
  latency_ms: 7.3776
  spread: 0.0515
  scale: 1.0
- network: fa3fce69355e
  family: picodet_xs
  size: [544, 544]
  latency_ms: 40.345
  spread: 0.044
  scale: 1.0
- network: ffd83e25265f
  family: yolox_nano
  size: [576, 576]
  latency_ms: 38.664
  spread: 0.0223
  scale: 1.0
- network: 9530e52ff046
  family: mobilenet_v2
  size: [416, 416]
  latency_ms: 58.901
  spread: 0.0246
  scale: 1.0
- network: 3379e91fb9aa
  family: yolox_tiny
  size: [128, 128]
  latency_ms: 9.794
  spread: 0.0367
  scale: 1.0
- network: 592740e5c2f0
  family: picodet_xs
  size: [128, 128]
  latency_ms: 2.2141
  spread: 0.0453
  scale: 1.0
- network: 5929c23fa00a
  family: picodet_xs
  size: [512, 512]
  latency_ms: 29.704
  spread: 0.0633
  scale: 1.0
- network: b578f47d607b
  family: mobilenet_v2
  size: [576, 576]
  latency_ms: 37.128
  spread: 0.0371
  scale: 1.0
- network: bebc55db9077
  family: picodet_s_esnet
  size: [576, 576]
  latency_ms: 38.329
  spread: 0.0349
  scale: 1.0
- network: 37666c984b9f
  family: ghost
  size: [768, 768]
  latency_ms: 68.797
  spread: 0.0082
  scale: 1.0
- network: 560ea1ade171
  family: ghost
  size: [288, 288]
  latency_ms: 12.042
  spread: 0.0247
  scale: 1.0
- network: b285a171a33e
  family: nanodet_plus_m
  size: [224, 224]
  latency_ms: 8.9772
  spread: 0.021
  scale: 1.0
- network: 5af9cc698d6f
  family: ghost
  size: [288, 288]
  latency_ms: 7.9077
  spread: 0.0171
  scale: 1.0
- network: 5cc6e7efd8dc
  family: mobilenet_v2
  size: [352, 352]
  latency_ms: 52.625
  spread: 0.0266
  scale: 1.0
- network: 58595d9d74d5
  family: yolox_nano
  size: [736, 736]
  latency_ms: 75.481
  spread: 0.0356
  scale: 1.0
- network: da25157860cd
  family: mobilenet_v2
  size: [736, 736]
  latency_ms: 292.89
  spread: 0.033
  scale: 1.0
- network: 3e2400aeb7a2
  family: picodet_m
  size: [288, 288]
  latency_ms: 29.089
  spread: 0.0097
  scale: 1.0
- network: 59bcc84aa157
  family: mobilenet_v2
  size: [672, 672]
  latency_ms: 60.851
  spread: 0.0391
  scale: 1.0
- network: c8b30c36b116
  family: ghost
  size: [544, 544]
  latency_ms: 46.283
  spread: 0.0101
  scale: 1.0
- network: d2d455dcc488
  family: picodet_s_esnet
  size: [384, 384]
  latency_ms: 19.324
  spread: 0.0845
  scale: 1.0
- network: fad3b2d2572d
  family: yolox_tiny
  size: [192, 192]
  latency_ms: 19.875
  spread: 0.0362
  scale: 1.0
- network: a96effbdba71
  family: picodet_xs
  size: [224, 224]
  latency_ms: 5.7923
  spread: 0.0209
  scale: 1.0
- network: d913eacf945b
  family: ghost
  size: [352, 352]
  latency_ms: 43.981
  spread: 0.1038
  scale: 1.0
- network: e45424506cbc
  family: picodet_s_esnet
  size: [128, 128]
  latency_ms: 2.4527
  spread: 0.0394
  scale: 1.0
- network: 2989ebebc98b
  family: picodet_xs
  size: [768, 768]
  latency_ms: 78.415
  spread: 0.0084
  scale: 1.0
- network: 3adb7ff1975f
  family: nanodet_plus_m
  size: [512, 512]
  latency_ms: 48.047
  spread: 0.0192
  scale: 1.0
- network: 730669b86d15
  family: mobilenet_v4
  size: [512, 512]
  latency_ms: 157.27
  spread: 0.0033
  scale: 1.0
- network: b1f601e8bbfd
  family: mobilenet_v4
  size: [192, 192]
  latency_ms: 4.874
  spread: 0.0284
  scale: 1.0
- network: 8b8b85215623
  family: mobilenet_v4
  size: [704, 704]
  latency_ms: 189.78
  spread: 0.0117
  scale: 1.0
- network: 3cb909bc1498
  family: ghost
  size: [256, 256]
  latency_ms: 6.2796
  spread: 0.0079
  scale: 1.0
- network: dc514bff6f45
  family: ghost
  size: [576, 576]
  latency_ms: 38.23
  spread: 0.0377
  scale: 1.0
- network: 2144eb0b3495
  family: picodet_m
  size: [768, 768]
  latency_ms: 228.14
  spread: 0.0432
  scale: 1.0
- network: 4f51547a102f
  family: picodet_s_esnet
  size: [128, 128]
  latency_ms: 3.8308
  spread: 0.0204
  scale: 1.0
- network: 0dcef57ab130
  family: mobilenet_v2
  size: [320, 320]
  latency_ms: 13.855
  spread: 0.0724
  scale: 1.0
- network: c2d00e6ed0e8
  family: picodet_s
  size: [544, 544]
  latency_ms: 43.188
  spread: 0.0277
  scale: 1.0
- network: b7ad5383f695
  family: yolox_tiny
  size: [608, 608]
  latency_ms: 168.0
  spread: 0.0231
  scale: 1.0
- network: 17404c2ef8a9
  family: mobilenet_v2
  size: [288, 288]
  latency_ms: 14.735
  spread: 0.009
  scale: 1.0
- network: 6168c2935401
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 3.5051
  spread: 0.0172
  scale: 1.0
- network: 8e6c54022017
  family: mobilenet_v4
  size: [576, 576]
  latency_ms: 18.936
  spread: 0.0032
  scale: 1.0
- network: 9f272f53e436
  family: ghost
  size: [128, 128]
  latency_ms: 2.8661
  spread: 0.0391
  scale: 1.0
- network: f62204d36986
  family: picodet_xs
  size: [160, 160]
  latency_ms: 4.2541
  spread: 0.0454
  scale: 1.0
- network: 5b9ffff04739
  family: yolox_nano
  size: [608, 608]
  latency_ms: 41.068
  spread: 0.0072
  scale: 1.0
- network: e166ac0760b4
  family: picodet_s_esnet
  size: [320, 320]
  latency_ms: 14.929
  spread: 0.0111
  scale: 1.0
- network: 9148909d7b66
  family: mobilenet_v2
  size: [768, 768]
  latency_ms: 138.47
  spread: 0.0067
  scale: 1.0
- network: dc9e74374d0c
  family: mobilenet_v2
  size: [352, 352]
  latency_ms: 18.093
  spread: 0.0176
  scale: 1.0
- network: 23b2be7ecafd
  family: ghost
  size: [704, 704]
  latency_ms: 51.444
  spread: 0.0134
  scale: 1.0
- network: 30d815283d3d
  family: ghost
  size: [224, 224]
  latency_ms: 4.6512
  spread: 0.0272
  scale: 1.0
- network: a495d7618565
  family: picodet_s
  size: [704, 704]
  latency_ms: 73.203
  spread: 0.0336
  scale: 1.0
- network: fbdb63ab5cc7
  family: yolox_tiny
  size: [224, 224]
  latency_ms: 24.958
  spread: 0.0031
  scale: 1.0
- network: 148c0b73da25
  family: picodet_s_esnet
  size: [288, 288]
  latency_ms: 10.177
  spread: 0.0203
  scale: 1.0
- network: 186dd96c433c
  family: mobilenet_v2
  size: [736, 736]
  latency_ms: 102.46
  spread: 0.0064
  scale: 1.0
- network: 933d35ecde4c
  family: nanodet_plus_m
  size: [608, 608]
  latency_ms: 67.732
  spread: 0.0082
  scale: 1.0
- network: 0661eadb4805
  family: mobilenet_v2
  size: [608, 608]
  latency_ms: 60.802
  spread: 0.0083
  scale: 1.0
- network: f40d8f28db6b
  family: yolox_nano
  size: [288, 288]
  latency_ms: 9.6788
  spread: 0.0083
  scale: 1.0
- network: '425710119062'
  family: nanodet_plus_m
  size: [512, 512]
  latency_ms: 41.215
  spread: 0.0277
  scale: 1.0
- network: 7bbeb58826f3
  family: mobilenet_v4
  size: [704, 704]
  latency_ms: 56.468
  spread: 0.0019
  scale: 1.0
- network: ff0a3d7d59c8
  family: yolox_tiny
  size: [768, 768]
  latency_ms: 298.65
  spread: 0.0186
  scale: 1.0
- network: c9c37d83f221
  family: mobilenet_v4
  size: [384, 384]
  latency_ms: 14.045
  spread: 0.0016
  scale: 1.0
- network: ba2022b29cf5
  family: picodet_s_esnet
  size: [640, 640]
  latency_ms: 57.596
  spread: 0.006
  scale: 1.0
- network: 2b9ef8f38b1a
  family: ghost
  size: [736, 736]
  latency_ms: 129.81
  spread: 0.0413
  scale: 1.0
- network: 8a0a58453734
  family: nanodet_plus_m
  size: [736, 736]
  latency_ms: 84.055
  spread: 0.0235
  scale: 1.0
- network: '642539648950'
  family: mobilenet_v4
  size: [416, 416]
  latency_ms: 55.275
  spread: 0.0003
  scale: 1.0
- network: 4d0320619273
  family: picodet_m
  size: [288, 288]
  latency_ms: 32.564
  spread: 0.0411
  scale: 1.0
- network: e1b5c6c629e6
  family: picodet_xs
  size: [576, 576]
  latency_ms: 34.334
  spread: 0.014
  scale: 1.0
- network: f6ac9231e345
  family: picodet_xs
  size: [160, 160]
  latency_ms: 3.0522
  spread: 0.0405
  scale: 1.0
- network: dc0ee571d1e5
  family: mobilenet_v2
  size: [448, 448]
  latency_ms: 26.053
  spread: 0.0069
  scale: 1.0
- network: '331617699763'
  family: mobilenet_v2
  size: [448, 448]
  latency_ms: 31.357
  spread: 0.015
  scale: 1.0
- network: d45417862f24
  family: picodet_m
  size: [160, 160]
  latency_ms: 10.0
  spread: 0.0166
  scale: 1.0
- network: 47b1555137a8
  family: mobilenet_v4
  size: [416, 416]
  latency_ms: 18.055
  spread: 0.0042
  scale: 1.0
- network: b4afdcdd14a2
  family: ghost
  size: [640, 640]
  latency_ms: 49.158
  spread: 0.0481
  scale: 1.0
- network: caa3bb818ae3
  family: picodet_s_esnet
  size: [128, 128]
  latency_ms: 2.6897
  spread: 0.0104
  scale: 1.0
- network: c286a31a3340
  family: picodet_s
  size: [416, 416]
  latency_ms: 25.281
  spread: 0.0061
  scale: 1.0
- network: 726c99156884
  family: yolox_nano
  size: [640, 640]
  latency_ms: 45.962
  spread: 0.0091
  scale: 1.0
- network: 0c08a398ddfb
  family: yolox_tiny
  size: [224, 224]
  latency_ms: 24.92
  spread: 0.007
  scale: 1.0
- network: 878e22099bfe
  family: ghost
  size: [768, 768]
  latency_ms: 57.664
  spread: 0.0043
  scale: 1.0
- network: 58ccafb80617
  family: picodet_xs
  size: [576, 576]
  latency_ms: 42.166
  spread: 0.0103
  scale: 1.0
- network: f101fe66e212
  family: picodet_s
  size: [768, 768]
  latency_ms: 100.18
  spread: 0.003
  scale: 1.0
- network: f858a9b3745a
  family: yolox_nano
  size: [160, 160]
  latency_ms: 3.1287
  spread: 0.014
  scale: 1.0
- network: b1f104e74cba
  family: mobilenet_v2
  size: [416, 416]
  latency_ms: 68.178
  spread: 0.005
  scale: 1.0
- network: d2a6a52cb00f
  family: mobilenet_v2
  size: [160, 160]
  latency_ms: 4.5969
  spread: 0.0229
  scale: 1.0
- network: ece5ae38881f
  family: mobilenet_v2
  size: [736, 736]
  latency_ms: 74.92
  spread: 0.0518
  scale: 1.0
- network: dfa42029c349
  family: mobilenet_v4
  size: [544, 544]
  latency_ms: 43.948
  spread: 0.0192
  scale: 1.0
- network: 3f3636996a99
  family: ghost
  size: [320, 320]
  latency_ms: 12.715
  spread: 0.0209
  scale: 1.0
- network: caa173328e26
  family: nanodet_plus_m
  size: [288, 288]
  latency_ms: 13.342
  spread: 0.0471
  scale: 1.0
- network: a393e80db2b4
  family: picodet_s_esnet
  size: [480, 480]
  latency_ms: 32.584
  spread: 0.024
  scale: 1.0
- network: 4b4e06f526b0
  family: picodet_s_esnet
  size: [128, 128]
  latency_ms: 3.2723
  spread: 0.0209
  scale: 1.0
- network: b654d912c079
  family: mobilenet_v4
  size: [480, 480]
  latency_ms: 19.182
  spread: 0.0123
  scale: 1.0
- network: c9a668af705c
  family: mobilenet_v4
  size: [544, 544]
  latency_ms: 18.723
  spread: 0.0125
  scale: 1.0
- network: 8e7f97029c3e
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 4.4807
  spread: 0.0724
  scale: 1.0
- network: 6cb4942b723c
  family: picodet_m
  size: [320, 320]
  latency_ms: 35.863
  spread: 0.0096
  scale: 1.0
- network: 4967bd694266
  family: mobilenet_v4
  size: [256, 256]
  latency_ms: 3.9174
  spread: 0.0208
  scale: 1.0
- network: 36f70e55fe94
  family: mobilenet_v4
  size: [704, 704]
  latency_ms: 47.795
  spread: 0.0052
  scale: 1.0
- network: a66b10275c88
  family: yolox_nano
  size: [192, 192]
  latency_ms: 6.1587
  spread: 0.0465
  scale: 1.0
- network: 7c1378072d12
  family: picodet_s
  size: [192, 192]
  latency_ms: 6.1413
  spread: 0.015
  scale: 1.0
- network: 284a734d4d57
  family: picodet_xs
  size: [320, 320]
  latency_ms: 11.245
  spread: 0.0147
  scale: 1.0
- network: 9814e216525d
  family: mobilenet_v2
  size: [128, 128]
  latency_ms: 3.5528
  spread: 0.0504
  scale: 1.0
- network: 46c6e21a1f4d
  family: ghost
  size: [736, 736]
  latency_ms: 73.898
  spread: 0.0065
  scale: 1.0
- network: 5b4e7c05dd8c
  family: mobilenet_v4
  size: [608, 608]
  latency_ms: 46.598
  spread: 0.0333
  scale: 1.0
- network: 4fc0e8147b93
  family: yolox_nano
  size: [768, 768]
  latency_ms: 79.722
  spread: 0.0139
  scale: 1.0
- network: 728c36bbc011
  family: picodet_s_esnet
  size: [736, 736]
  latency_ms: 82.178
  spread: 0.0131
  scale: 1.0
- network: 03a81d9744de
  family: picodet_xs
  size: [160, 160]
  latency_ms: 4.06
  spread: 0.0272
  scale: 1.0
- network: 7b8b6e0d50fe
  family: mobilenet_v4
  size: [512, 512]
  latency_ms: 30.645
  spread: 0.0073
  scale: 1.0
- network: db6f59d26851
  family: yolox_tiny
  size: [192, 192]
  latency_ms: 18.994
  spread: 0.0187
  scale: 1.0
- network: f4eb7be0e260
  family: mobilenet_v4
  size: [416, 416]
  latency_ms: 18.332
  spread: 0.0115
  scale: 1.0
- network: 707c7efc5d3b
  family: picodet_s_esnet
  size: [256, 256]
  latency_ms: 9.4687
  spread: 0.0464
  scale: 1.0
- network: 8a455ac49bbb
  family: mobilenet_v2
  size: [256, 256]
  latency_ms: 10.724
  spread: 0.0717
  scale: 1.0
- network: 975c0e3cafbc
  family: picodet_m
  size: [736, 736]
  latency_ms: 245.35
  spread: 0.0114
  scale: 1.0
- network: 12cb169a0f6b
  family: picodet_s_esnet
  size: [736, 736]
  latency_ms: 67.653
  spread: 0.0348
  scale: 1.0
- network: b45fdf401f04
  family: nanodet_plus_m
  size: [192, 192]
  latency_ms: 9.0921
  spread: 0.0025
  scale: 1.0
- network: 2ca92a43fd47
  family: picodet_s
  size: [736, 736]
  latency_ms: 86.756
  spread: 0.0481
  scale: 1.0
- network: d4a6cbfa8a1b
  family: ghost
  size: [352, 352]
  latency_ms: 12.406
  spread: 0.0297
  scale: 1.0
- network: 062f747e08df
  family: nanodet_plus_m
  size: [480, 480]
  latency_ms: 34.38
  spread: 0.0267
  scale: 1.0
- network: 9fc3e4913a7f
  family: yolox_tiny
  size: [640, 640]
  latency_ms: 193.76
  spread: 0.012
  scale: 1.0
- network: 0636a4da4ff2
  family: mobilenet_v4
  size: [384, 384]
  latency_ms: 19.255
  spread: 0.0332
  scale: 1.0
- network: '791895716906'
  family: yolox_nano
  size: [736, 736]
  latency_ms: 60.868
  spread: 0.0071
  scale: 1.0
- network: 0d8ab3153b09
  family: yolox_tiny
  size: [160, 160]
  latency_ms: 14.246
  spread: 0.0067
  scale: 1.0
- network: aec43e1977df
  family: picodet_s
  size: [544, 544]
  latency_ms: 43.623
  spread: 0.0364
  scale: 1.0
- network: 13b603d14694
  family: ghost
  size: [608, 608]
  latency_ms: 35.193
  spread: 0.0083
  scale: 1.0
- network: cfa956f444fc
  family: mobilenet_v4
  size: [384, 384]
  latency_ms: 15.096
  spread: 0.0066
  scale: 1.0
- network: 15e113fdf086
  family: picodet_xs
  size: [736, 736]
  latency_ms: 72.291
  spread: 0.0303
  scale: 1.0
- network: e6d10a55c4d9
  family: yolox_nano
  size: [352, 352]
  latency_ms: 14.614
  spread: 0.0291
  scale: 1.0
- network: 9ef8a37ac0e3
  family: picodet_xs
  size: [576, 576]
  latency_ms: 35.289
  spread: 0.039
  scale: 1.0
- network: 391aed0be364
  family: mobilenet_v4
  size: [736, 736]
  latency_ms: 57.158
  spread: 0.0046
  scale: 1.0
- network: 86847812538b
  family: picodet_s_esnet
  size: [448, 448]
  latency_ms: 28.366
  spread: 0.0339
  scale: 1.0
- network: 33cb6b56f169
  family: mobilenet_v2
  size: [640, 640]
  latency_ms: 50.375
  spread: 0.0132
  scale: 1.0
- network: a7beeb30f2dd
  family: ghost
  size: [160, 160]
  latency_ms: 4.1849
  spread: 0.058
  scale: 1.0
- network: 3b286f3eedb6
  family: ghost
  size: [384, 384]
  latency_ms: 11.613
  spread: 0.0207
  scale: 1.0
- network: b69061106cc1
  family: yolox_nano
  size: [768, 768]
  latency_ms: 67.582
  spread: 0.0772
  scale: 1.0
- network: c9ae4382de58
  family: picodet_s
  size: [128, 128]
  latency_ms: 3.7506
  spread: 0.039
  scale: 1.0
- network: 5314c5176b7c
  family: nanodet_plus_m
  size: [256, 256]
  latency_ms: 10.805
  spread: 0.0123
  scale: 1.0
- network: b7a7e8a1f332
  family: picodet_m
  size: [320, 320]
  latency_ms: 36.69
  spread: 0.0031
  scale: 1.0
- network: a26598b7ac49
  family: ghost
  size: [480, 480]
  latency_ms: 20.213
  spread: 0.0176
  scale: 1.0
- network: ad9664d0704a
  family: picodet_xs
  size: [288, 288]
  latency_ms: 9.1203
  spread: 0.0135
  scale: 1.0
- network: 8fe561e7aa7c
  family: mobilenet_v2
  size: [544, 544]
  latency_ms: 37.104
  spread: 0.018
  scale: 1.0
- network: 5f8e260e1986
  family: mobilenet_v4
  size: [672, 672]
  latency_ms: 106.37
  spread: 0.0286
  scale: 1.0
- network: d2a01ff45a51
  family: picodet_s_esnet
  size: [512, 512]
  latency_ms: 37.872
  spread: 0.0361
  scale: 1.0
- network: cce71f14eccd
  family: mobilenet_v2
  size: [768, 768]
  latency_ms: 133.92
  spread: 0.0239
  scale: 1.0
- network: f695e3ef813b
  family: picodet_s_esnet
  size: [352, 352]
  latency_ms: 15.078
  spread: 0.0112
  scale: 1.0
- network: 940ed30ddaaf
  family: yolox_nano
  size: [768, 768]
  latency_ms: 84.248
  spread: 0.0555
  scale: 1.0
- network: f537d7c10417
  family: mobilenet_v2
  size: [160, 160]
  latency_ms: 4.5588
  spread: 0.0218
  scale: 1.0
- network: 3f159bdfeb3a
  family: mobilenet_v2
  size: [480, 480]
  latency_ms: 67.524
  spread: 0.0212
  scale: 1.0
- network: b1337cf364f0
  family: mobilenet_v4
  size: [576, 576]
  latency_ms: 35.308
  spread: 0.0169
  scale: 1.0
- network: 52b6a994b09c
  family: yolox_nano
  size: [192, 192]
  latency_ms: 5.6819
  spread: 0.0142
  scale: 1.0
- network: 6d951b69cc68
  family: picodet_s_esnet
  size: [416, 416]
  latency_ms: 21.284
  spread: 0.0545
  scale: 1.0
- network: 1ba158b31185
  family: ghost
  size: [736, 736]
  latency_ms: 40.587
  spread: 0.0676
  scale: 1.0
- network: 38c4cda8fcc1
  family: mobilenet_v2
  size: [128, 128]
  latency_ms: 4.4786
  spread: 0.0111
  scale: 1.0
- network: 26d23cdd8adf
  family: picodet_xs
  size: [768, 768]
  latency_ms: 65.429
  spread: 0.0052
  scale: 1.0
- network: 1189aac1b2bc
  family: picodet_m
  size: [192, 192]
  latency_ms: 15.068
  spread: 0.0507
  scale: 1.0
- network: 7669a4e576c8
  family: mobilenet_v2
  size: [480, 480]
  latency_ms: 40.333
  spread: 0.06
  scale: 1.0
- network: cbda06659d20
  family: picodet_xs
  size: [128, 128]
  latency_ms: 2.2625
  spread: 0.1162
  scale: 1.0
- network: 2146aee5cfa4
  family: mobilenet_v2
  size: [736, 736]
  latency_ms: 86.02
  spread: 0.004
  scale: 1.0
- network: 57822fe778a3
  family: ghost
  size: [128, 128]
  latency_ms: 3.243
  spread: 0.1124
  scale: 1.0
- network: da9a4e6df560
  family: picodet_s_esnet
  size: [672, 672]
  latency_ms: 51.728
  spread: 0.0042
  scale: 1.0
- network: 4e724c7e2b4c
  family: ghost
  size: [352, 352]
  latency_ms: 9.7941
  spread: 0.0136
  scale: 1.0
- network: c6035ae0c135
  family: mobilenet_v4
  size: [576, 576]
  latency_ms: 22.497
  spread: 0.0135
  scale: 1.0
- network: 9b4fcd8fd5ca
  family: nanodet_plus_m
  size: [192, 192]
  latency_ms: 7.1917
  spread: 0.0836
  scale: 1.0
- network: ef366ae550cf
  family: picodet_s_esnet
  size: [480, 480]
  latency_ms: 27.178
  spread: 0.0071
  scale: 1.0
- network: f5f23b3c65da
  family: ghost
  size: [128, 128]
  latency_ms: 2.4758
  spread: 0.0338
  scale: 1.0
- network: 60684c6bf3cf
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 3.9101
  spread: 0.0272
  scale: 1.0
- network: 38656f5b7e31
  family: yolox_tiny
  size: [640, 640]
  latency_ms: 189.97
  spread: 0.0234
  scale: 1.0
- network: 7ccdf595dbcd
  family: mobilenet_v4
  size: [768, 768]
  latency_ms: 83.599
  spread: 0.0114
  scale: 1.0
- network: 0accf2aa5cbf
  family: ghost
  size: [128, 128]
  latency_ms: 2.229
  spread: 0.0609
  scale: 1.0
- network: cc5340d0cdcb
  family: mobilenet_v2
  size: [512, 512]
  latency_ms: 34.703
  spread: 0.0023
  scale: 1.0
- network: 720f36dee899
  family: mobilenet_v4
  size: [128, 128]
  latency_ms: 1.7508
  spread: 0.0216
  scale: 1.0
