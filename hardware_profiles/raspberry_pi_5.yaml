# Raspberry Pi 5 (ncnn, fp16, 4 threads), from published timings.
# Written by scripts/fit_published_profiles.py.
format: 1
device:
  name: Raspberry Pi 5
  runtime: ncnn
  precision: fp16
  threads: 4
  versions: {}
origin: published
caveat: 'Most of those timings are the fastest of several runs of benchncnn; those of four detectors are frame times of an overclocked board.
  None has MobileNetV4, Ghost, Mish, AFFM or APM: these are predicted from similar kernels.'
costs_ms: {dense_mmacs: 0.0061257, grouped_mmacs: 0.043159, launches: 0.028401, past_l2_melements: 1.2538, winograd_mweights: 0.60722}
most: {dense_mmacs: 15347.0, grouped_mmacs: 410.85, launches: 274.0, past_l2_melements: 30.114, winograd_mweights: 14.71}
error:
  left_out: families
  mean: 0.082
  within_a_tenth: 0.6522
  upper_factor: 1.1606
  by_family: {alexnet: 0.095, efficientnet: 0.0111, googlenet: 0.2309, mobilenet: 0.0452, nanodet: 0.0292, picodet: 0.1661, proxylessnas: 0.013,
    regnety: 0.0249, resnet: 0.1241, shufflenet: 0.0695, squeezenet: 0.1533, vgg: 0.1406, yolo: 0.0911}
measurements:
- network: ncnn:squeezenet
  family: squeezenet
  size: [227, 227]
  latency_ms: 6.74
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet
  family: mobilenet
  size: [224, 224]
  latency_ms: 9.0
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet_v2
  family: mobilenet
  size: [224, 224]
  latency_ms: 10.46
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet_v3
  family: mobilenet
  size: [224, 224]
  latency_ms: 7.3
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:shufflenet_v2
  family: shufflenet
  size: [224, 224]
  latency_ms: 3.37
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:proxylessnasnet
  family: proxylessnas
  size: [224, 224]
  latency_ms: 7.85
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:efficientnetv2_b0
  family: efficientnet
  size: [224, 224]
  latency_ms: 13.54
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:regnety_400m
  family: regnety
  size: [224, 224]
  latency_ms: 10.93
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:googlenet
  family: googlenet
  size: [224, 224]
  latency_ms: 25.13
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:resnet18
  family: resnet
  size: [224, 224]
  latency_ms: 19.84
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:alexnet
  family: alexnet
  size: [227, 227]
  latency_ms: 21.21
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:vgg16
  family: vgg
  size: [224, 224]
  latency_ms: 127.75
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:resnet50
  family: resnet
  size: [224, 224]
  latency_ms: 45.94
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet_ssd
  family: mobilenet
  size: [300, 300]
  latency_ms: 24.16
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenet_yolo
  family: mobilenet
  size: [416, 416]
  latency_ms: 58.06
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:mobilenetv2_yolov3
  family: mobilenet
  size: [352, 352]
  latency_ms: 37.49
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:yolov4-tiny
  family: yolo
  size: [416, 416]
  latency_ms: 44.45
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:yolo-fastest-1.1
  family: yolo
  size: [320, 320]
  latency_ms: 5.53
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: ncnn:FastestDet
  family: shufflenet
  size: [352, 352]
  latency_ms: 4.83
  source: 'github.com/Tencent/ncnn: benchmark/README.md'
  scale: 1.0
- network: archsearch:nanodet_plus_m
  family: nanodet
  size: [416, 416]
  latency_ms: 33.3
  source: 'github.com/Qengineering/YoloV8-ncnn-Raspberry-Pi-4: README.md'
  scale: 1.0
- network: archsearch:picodet_s_esnet
  family: picodet
  size: [320, 320]
  latency_ms: 18.6
  source: 'github.com/Qengineering/YoloV8-ncnn-Raspberry-Pi-4: README.md'
  scale: 1.0
- network: archsearch:yolox_nano
  family: yolo
  size: [416, 416]
  latency_ms: 25.9
  source: 'github.com/Qengineering/YoloV8-ncnn-Raspberry-Pi-4: README.md'
  scale: 1.0
- network: archsearch:yolox_tiny
  family: yolo
  size: [416, 416]
  latency_ms: 58.1
  source: 'github.com/Qengineering/YoloV8-ncnn-Raspberry-Pi-4: README.md'
  scale: 1.0
