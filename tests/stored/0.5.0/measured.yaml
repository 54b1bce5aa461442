format: 1
device:
  name: AMD EPYC, family 26 model 2
  runtime: onnxruntime
  precision: fp32
  threads: 2
  versions: {onnxruntime: 1.32.0}
origin: measured
setup: {runtime: onnxruntime, processor: cpu, threads: 2, precision: fp32}
costs_ms: {arithmetic_melements: 0.049675, average_melements: 0.70058, concat_melements: 2.9192, dense_edge_mmacs: 0.0060032, dense_launches: 0.0010373,
  dense_mmacs: 0.0010911, dense_padded_mmacs: 0.00019576, dense_read_melements: 0.017523, dense_tiled_mmacs: 0.00010233, dense_written_melements: 0.043223,
  depthwise_mmacs: 0.11698, elementwise_launches: 0.00074182, gate_melements: 1.7318, grouped_mmacs: 0.043355, launches: 0.0068447, linear_launches: 0.026902,
  matmul_launches: 0.053805, matmul_melements: 0.70058, moved_melements: 0.098448, past_l2_melements: 0.21327, pointwise_launches: 0.00036326,
  pointwise_read_melements: 0.031178, pointwise_tiled_mmacs: 0.00048715, pool_melements: 0.014408, pow_melements: 0.70058, stem_edge_mmacs: 0.060032,
  stem_padded_mmacs: 0.00075039, stem_tiled_mmacs: 0.0003752, stem_written_melements: 0.020261}
most: {arithmetic_melements: 0.31123, average_melements: 0.0768, concat_melements: 0.0192, dense_edge_mmacs: 0.6912, dense_launches: 4.0, dense_mmacs: 28.723,
  dense_padded_mmacs: 21.197, dense_read_melements: 0.2368, dense_tiled_mmacs: 40.55, dense_written_melements: 0.096, elementwise_launches: 18.0,
  gate_melements: 0.002403, launches: 25.0, linear_launches: 2.0, matmul_launches: 1.0, matmul_melements: 0.0768, moved_melements: 1.3462, past_l2_melements: 0.019456,
  pointwise_launches: 5.0, pointwise_read_melements: 0.1216, pointwise_tiled_mmacs: 7.7824, pool_melements: 0.32, pow_melements: 0.0768, stem_edge_mmacs: 0.06912,
  stem_padded_mmacs: 5.5296, stem_tiled_mmacs: 11.059, stem_written_melements: 0.2048}
error:
  left_out: networks
  mean: 0.2415
  within_a_tenth: 0.0
  upper_factor: 2.0164
  by_family: {mobilenet_v4: 0.2415}
  drift: 0.7531
measurements:
- network: 555571184d9d
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 0.37389
  spread: 0.0434
  scale: 1.0
- network: 5158586d8c17
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 0.78078
  spread: 0.1612
  scale: 1.0
- network: d1e0d89a59c7
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 0.27055
  spread: 0.4586
  scale: 1.0
- network: a1d43c3331b9
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 0.32917
  spread: 0.1289
  scale: 1.0
- network: 2fc30fda4170
  family: mobilenet_v4
  size: [160, 160]
  latency_ms: 0.62013
  spread: 0.1005
  scale: 1.0
