# Raspberry Pi 4 (ncnn, fp16, 4 threads), from published timings.
# Written by scripts/fit_published_profiles.py.
format: 1
device:
  name: Raspberry Pi 4
  runtime: ncnn
  precision: fp16
  threads: 4
  versions: {}
origin: published
caveat: 'Most of those timings are the fastest of several runs of benchncnn; those of four detectors are frame times of an overclocked board.
  None has MobileNetV4, Ghost, Mish, AFFM or APM: these are predicted from similar kernels.'
costs_ms: {dense_mmacs: 0.018482, depthwise_mmacs: 0.051067, grouped_mmacs: 0.13559, launches: 0.21803, moved_melements: 0.65618, past_l2_melements: 6.2468,
  winograd_mweights: 7.3074}
most: {dense_mmacs: 15347.0, depthwise_mmacs: 64.636, grouped_mmacs: 410.85, launches: 274.0, moved_melements: 46.365, past_l2_melements: 30.114,
  winograd_mweights: 14.71}
error:
  left_out: families
  mean: 0.0977
  within_a_tenth: 0.5652
  upper_factor: 1.1304
  by_family: {alexnet: 0.1315, efficientnet: 0.1407, googlenet: 0.0639, mobilenet: 0.1088, nanodet: 0.001, picodet: 0.1863, proxylessnas: 0.0791,
    regnety: 0.0206, resnet: 0.0454, shufflenet: 0.021, squeezenet: 0.0904, vgg: 0.2222, yolo: 0.1314}
measurements:
- network: ncnn:squeezenet
  family: squeezenet
  size: [227, 227]
  latency_ms: 46.28
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet
  family: mobilenet
  size: [224, 224]
  latency_ms: 60.74
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet_v2
  family: mobilenet
  size: [224, 224]
  latency_ms: 61.63
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet_v3
  family: mobilenet
  size: [224, 224]
  latency_ms: 47.08
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:shufflenet_v2
  family: shufflenet
  size: [224, 224]
  latency_ms: 24.37
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:proxylessnasnet
  family: proxylessnas
  size: [224, 224]
  latency_ms: 53.02
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:efficientnetv2_b0
  family: efficientnet
  size: [224, 224]
  latency_ms: 79.1
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:regnety_400m
  family: regnety
  size: [224, 224]
  latency_ms: 65.27
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:googlenet
  family: googlenet
  size: [224, 224]
  latency_ms: 113.74
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:resnet18
  family: resnet
  size: [224, 224]
  latency_ms: 122.27
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:alexnet
  family: alexnet
  size: [227, 227]
  latency_ms: 75.75
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:vgg16
  family: vgg
  size: [224, 224]
  latency_ms: 541.66
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:resnet50
  family: resnet
  size: [224, 224]
  latency_ms: 261.9
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet_ssd
  family: mobilenet
  size: [300, 300]
  latency_ms: 120.43
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet_yolo
  family: mobilenet
  size: [416, 416]
  latency_ms: 270.89
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenetv2_yolov3
  family: mobilenet
  size: [352, 352]
  latency_ms: 183.85
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:yolov4-tiny
  family: yolo
  size: [416, 416]
  latency_ms: 205.95
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:yolo-fastest-1.1
  family: yolo
  size: [320, 320]
  latency_ms: 47.97
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:FastestDet
  family: shufflenet
  size: [352, 352]
  latency_ms: 38.39
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: archsearch:nanodet_plus_m
  family: nanodet
  size: [416, 416]
  latency_ms: 200.0
  source: 'github.com/Qengineering/YoloV8-ncnn-Raspberry-Pi-4: README.md'
  scale: 1.0
- network: archsearch:picodet_s_esnet
  family: picodet
  size: [320, 320]
  latency_ms: 133.3
  source: 'github.com/Qengineering/YoloV8-ncnn-Raspberry-Pi-4: README.md'
  scale: 1.0
- network: archsearch:yolox_nano
  family: yolo
  size: [416, 416]
  latency_ms: 142.9
  source: 'github.com/Qengineering/YoloV8-ncnn-Raspberry-Pi-4: README.md'
  scale: 1.0
- network: archsearch:yolox_tiny
  family: yolo
  size: [416, 416]
  latency_ms: 357.1
  source: 'github.com/Qengineering/YoloV8-ncnn-Raspberry-Pi-4: README.md'
  scale: 1.0
