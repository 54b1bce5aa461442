format: 1
device:
  name: AMD EPYC, family 26 model 2
  runtime: onnxruntime
  precision: fp32
  threads: 1
  versions: {onnxruntime: 1.32.0}
origin: measured
setup: {runtime: onnxruntime, processor: cpu, threads: 1, precision: fp32}
costs_ms: {arithmetic_melements: 0.017258, dense_edge_mmacs: 0.022959, dense_launches: 0.00032639, dense_mmacs: 0.0014476, dense_padded_mmacs: 0.00076295,
  dense_read_melements: 0.047345, dense_tiled_mmacs: 0.0007307, dense_written_melements: 0.028332, elementwise_launches: 0.00013055, gate_melements: 1.1333,
  grouped_mmacs: 0.032054, launches: 0.0013579, moved_melements: 0.12911, mweights: 0.15095, pointwise_edge_mmacs: 0.039044, pointwise_padded_mmacs: 0.0021159,
  ragged_concat_melements: 0.51663, stem_edge_mmacs: 0.027263, stem_padded_mmacs: 0.00049188, stem_tiled_mmacs: 0.00024594, stem_written_melements: 0.013281}
most: {arithmetic_melements: 0.075648, dense_edge_mmacs: 0.5108, dense_launches: 4.0, dense_mmacs: 14.159, dense_padded_mmacs: 10.617, dense_read_melements: 0.11674,
  dense_tiled_mmacs: 21.234, dense_written_melements: 0.04608, elementwise_launches: 10.0, gate_melements: 0.001152, launches: 17.0, moved_melements: 0.49382,
  mweights: 0.0316, pointwise_edge_mmacs: 0.085134, pointwise_padded_mmacs: 1.3763, ragged_concat_melements: 0.026112, stem_edge_mmacs: 0.047888,
  stem_padded_mmacs: 2.6542, stem_tiled_mmacs: 5.3084, stem_written_melements: 0.098304}
error:
  left_out: networks
  mean: 0.0221
  within_a_tenth: 1.0
  upper_factor: 1.0416
  by_family: {mobilenet_v4: 0.0221}
  drift: 0.0112
measurements:
- network: 4039f072460b
  family: mobilenet_v4
  size: [96, 128]
  latency_ms: 0.18407
  spread: 0.003
  scale: 1.0
- network: e89314e86718
  family: mobilenet_v4
  size: [96, 128]
  latency_ms: 0.16012
  spread: 0.0014
  scale: 1.0
- network: 639528a987c1
  family: mobilenet_v4
  size: [96, 128]
  latency_ms: 0.15806
  spread: 0.0008
  scale: 1.0
- network: 0c3f4f00eafc
  family: mobilenet_v4
  size: [96, 128]
  latency_ms: 0.16248
  spread: 0.0048
  scale: 1.0
- network: 3c2c1a1ee0a3
  family: mobilenet_v4
  size: [96, 128]
  latency_ms: 0.17723
  spread: 0.0006
  scale: 1.0
- network: b2865e340210
  family: mobilenet_v4
  size: [96, 128]
  latency_ms: 0.16676
  spread: 0.0013
  scale: 1.0
