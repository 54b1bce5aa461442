# Jetson Orin Nano (TensorRT, fp16, MAXN_SUPER), from published timings.
# Written by scripts/fit_published_profiles.py.
format: 1
device:
  name: Jetson Orin Nano
  runtime: TensorRT
  precision: fp16
  power_mode: MAXN_SUPER
  versions: {}
origin: published
caveat: 'Each YOLO version counts as a family; with all of them as one, the error is 26%. It stands for pinned clocks; other modes were up to
  3.3 times slower. None of those timings has MobileNetV2, MobileNetV4, Ghost, Mish, AFFM or APM: these are predicted from similar kernels.'
costs_ms: {dense_mmacs: 9.6398e-05, launches: 0.0065216, moved_melements: 0.030957, mweights: 0.021256}
most: {dense_mmacs: 157870.0, launches: 380.0, moved_melements: 1226.8, mweights: 138.34}
error:
  left_out: families
  mean: 0.0887
  within_a_tenth: 0.63
  upper_factor: 1.1962
  by_family: {mixnet: 0.2005, mobilenet: 0.3891, resnet: 0.0669, vgg: 0.0922, yolo26: 0.0645, yolov10: 0.081, yolov8: 0.0562, yolov9: 0.0727,
    yolox: 0.2271}
measurements:
- network: timm:mixnet_s
  family: mixnet
  size: [224, 224]
  latency_ms: 6.3356
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 2.631
- network: timm:mixnet_m
  family: mixnet
  size: [224, 224]
  latency_ms: 9.0744
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 2.631
- network: timm:mixnet_l
  family: mixnet
  size: [224, 224]
  latency_ms: 11.4235
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 2.631
- network: torchvision:mobilenet_v3_small
  family: mobilenet
  size: [224, 224]
  latency_ms: 1.5628
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 2.631
- network: torchvision:mobilenet_v3_large
  family: mobilenet
  size: [224, 224]
  latency_ms: 2.5121
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 2.631
- network: torchvision:resnet18
  family: resnet
  size: [224, 224]
  latency_ms: 1.9979
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 2.631
- network: torchvision:resnet34
  family: resnet
  size: [224, 224]
  latency_ms: 3.4837
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 2.631
- network: torchvision:resnet50
  family: resnet
  size: [224, 224]
  latency_ms: 4.802
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 2.631
- network: ultralytics:yolov10n.yaml
  family: yolov10
  size: [160, 160]
  latency_ms: 2.8791
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10n.yaml
  family: yolov10
  size: [320, 320]
  latency_ms: 3.6537
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10n.yaml
  family: yolov10
  size: [480, 480]
  latency_ms: 5.6109
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10n.yaml
  family: yolov10
  size: [640, 640]
  latency_ms: 7.6207
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10n.yaml
  family: yolov10
  size: [800, 800]
  latency_ms: 11.5274
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10n.yaml
  family: yolov10
  size: [960, 960]
  latency_ms: 14.3797
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10n.yaml
  family: yolov10
  size: [1120, 1120]
  latency_ms: 19.7278
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10n.yaml
  family: yolov10
  size: [1280, 1280]
  latency_ms: 23.6993
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10s.yaml
  family: yolov10
  size: [160, 160]
  latency_ms: 3.3197
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10s.yaml
  family: yolov10
  size: [320, 320]
  latency_ms: 4.9902
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10s.yaml
  family: yolov10
  size: [480, 480]
  latency_ms: 8.2495
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10s.yaml
  family: yolov10
  size: [640, 640]
  latency_ms: 12.4462
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10s.yaml
  family: yolov10
  size: [800, 800]
  latency_ms: 17.9829
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10s.yaml
  family: yolov10
  size: [960, 960]
  latency_ms: 24.4056
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10s.yaml
  family: yolov10
  size: [1120, 1120]
  latency_ms: 32.4696
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10s.yaml
  family: yolov10
  size: [1280, 1280]
  latency_ms: 40.0732
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10m.yaml
  family: yolov10
  size: [160, 160]
  latency_ms: 4.9609
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10m.yaml
  family: yolov10
  size: [320, 320]
  latency_ms: 9.154
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10m.yaml
  family: yolov10
  size: [480, 480]
  latency_ms: 15.1746
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10m.yaml
  family: yolov10
  size: [640, 640]
  latency_ms: 23.6073
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10m.yaml
  family: yolov10
  size: [800, 800]
  latency_ms: 34.3067
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10m.yaml
  family: yolov10
  size: [960, 960]
  latency_ms: 47.2912
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10m.yaml
  family: yolov10
  size: [1120, 1120]
  latency_ms: 63.4052
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov10m.yaml
  family: yolov10
  size: [1280, 1280]
  latency_ms: 78.3906
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: torchvision:resnet18
  family: resnet
  size: [224, 224]
  latency_ms: 0.7542
  source: 'github.com/zainmk/jetson-nano-benchmarks-lab: data/raw/expA/resnet18_fp16_maxn_run1.trtexec.log'
  scale: 1.0
- network: torchvision:resnet50
  family: resnet
  size: [224, 224]
  latency_ms: 1.8702
  source: 'github.com/zainmk/jetson-nano-benchmarks-lab: data/raw/expA/resnet50_fp16_maxn_run1.trtexec.log'
  scale: 1.0
- network: torchvision:vgg16
  family: vgg
  size: [224, 224]
  latency_ms: 5.8696
  source: 'github.com/zainmk/jetson-nano-benchmarks-lab: data/raw/expA/vgg16_fp16_maxn_run1.trtexec.log'
  scale: 1.0
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 12.8196
  source: 'github.com/zainmk/jetson-nano-benchmarks-lab: data/raw/expB_compute/yolov8n_fp16_7w_run1.trtexec.log'
  scale: 3.576
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 3.9491
  source: 'github.com/zainmk/jetson-nano-benchmarks-lab: data/raw/expB_compute/yolov8n_fp16_maxn_run1.trtexec.log'
  scale: 1.0
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 9.6147
  source: 'github.com/zainmk/jetson-nano-benchmarks-lab: data/raw/expB_compute/yolov8s_fp16_15w_run1.trtexec.log'
  scale: 1.517
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 21.8797
  source: 'github.com/zainmk/jetson-nano-benchmarks-lab: data/raw/expB_compute/yolov8s_fp16_7w_run1.trtexec.log'
  scale: 3.576
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 6.2675
  source: 'github.com/zainmk/jetson-nano-benchmarks-lab: data/raw/expB_compute/yolov8s_fp16_maxn_run1.trtexec.log'
  scale: 1.0
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 4.43
  source: 'github.com/hokwangchoi/jetson-orin-nano-benchmarks: vision-benchmarks/assets/results/yolov8_20260414_223810.json'
  scale: 1.279
- network: ultralytics:yolo26n.yaml
  family: yolo26
  size: [640, 640]
  latency_ms: 4.57
  source: 'github.com/ultralytics/ultralytics: docs/en/guides/nvidia-jetson.md'
  scale: 0.975
- network: ultralytics:yolo26s.yaml
  family: yolo26
  size: [640, 640]
  latency_ms: 7.17
  source: 'github.com/ultralytics/ultralytics: docs/en/guides/nvidia-jetson.md'
  scale: 0.975
- network: ultralytics:yolo26m.yaml
  family: yolo26
  size: [640, 640]
  latency_ms: 13.59
  source: 'github.com/ultralytics/ultralytics: docs/en/guides/nvidia-jetson.md'
  scale: 0.975
- network: ultralytics:yolo26l.yaml
  family: yolo26
  size: [640, 640]
  latency_ms: 17.42
  source: 'github.com/ultralytics/ultralytics: docs/en/guides/nvidia-jetson.md'
  scale: 0.975
- network: ultralytics:yolo26x.yaml
  family: yolo26
  size: [640, 640]
  latency_ms: 32.6
  source: 'github.com/ultralytics/ultralytics: docs/en/guides/nvidia-jetson.md'
  scale: 0.975
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [160, 160]
  latency_ms: 2.0403
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [320, 320]
  latency_ms: 2.9828
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [480, 480]
  latency_ms: 4.6748
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 7.0576
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [800, 800]
  latency_ms: 10.4616
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [960, 960]
  latency_ms: 13.6836
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [1120, 1120]
  latency_ms: 18.7441
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8n.yaml
  family: yolov8
  size: [1280, 1280]
  latency_ms: 23.3978
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [160, 160]
  latency_ms: 2.582
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [320, 320]
  latency_ms: 4.2735
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [480, 480]
  latency_ms: 7.3407
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 11.2094
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [800, 800]
  latency_ms: 16.4459
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [960, 960]
  latency_ms: 22.2844
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [1120, 1120]
  latency_ms: 29.397
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8s.yaml
  family: yolov8
  size: [1280, 1280]
  latency_ms: 37.4614
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8m.yaml
  family: yolov8
  size: [160, 160]
  latency_ms: 4.2548
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8m.yaml
  family: yolov8
  size: [320, 320]
  latency_ms: 8.5106
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8m.yaml
  family: yolov8
  size: [480, 480]
  latency_ms: 14.1217
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8m.yaml
  family: yolov8
  size: [640, 640]
  latency_ms: 23.1673
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8m.yaml
  family: yolov8
  size: [800, 800]
  latency_ms: 32.7657
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8m.yaml
  family: yolov8
  size: [960, 960]
  latency_ms: 46.2352
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8m.yaml
  family: yolov8
  size: [1120, 1120]
  latency_ms: 61.0853
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov8m.yaml
  family: yolov8
  size: [1280, 1280]
  latency_ms: 77.3708
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9t.yaml
  family: yolov9
  size: [160, 160]
  latency_ms: 5.3248
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9t.yaml
  family: yolov9
  size: [320, 320]
  latency_ms: 6.4575
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9t.yaml
  family: yolov9
  size: [480, 480]
  latency_ms: 8.668
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9t.yaml
  family: yolov9
  size: [640, 640]
  latency_ms: 12.0875
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9t.yaml
  family: yolov9
  size: [800, 800]
  latency_ms: 16.7121
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9t.yaml
  family: yolov9
  size: [960, 960]
  latency_ms: 21.5794
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9t.yaml
  family: yolov9
  size: [1120, 1120]
  latency_ms: 28.5396
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9t.yaml
  family: yolov9
  size: [1280, 1280]
  latency_ms: 34.911
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9s.yaml
  family: yolov9
  size: [160, 160]
  latency_ms: 5.7077
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9s.yaml
  family: yolov9
  size: [320, 320]
  latency_ms: 7.6357
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9s.yaml
  family: yolov9
  size: [480, 480]
  latency_ms: 11.3111
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9s.yaml
  family: yolov9
  size: [640, 640]
  latency_ms: 16.4888
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9s.yaml
  family: yolov9
  size: [800, 800]
  latency_ms: 23.6847
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9s.yaml
  family: yolov9
  size: [960, 960]
  latency_ms: 31.3344
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9s.yaml
  family: yolov9
  size: [1120, 1120]
  latency_ms: 41.487
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9s.yaml
  family: yolov9
  size: [1280, 1280]
  latency_ms: 51.9639
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9m.yaml
  family: yolov9
  size: [160, 160]
  latency_ms: 6.4845
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9m.yaml
  family: yolov9
  size: [320, 320]
  latency_ms: 11.0695
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9m.yaml
  family: yolov9
  size: [480, 480]
  latency_ms: 18.414
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9m.yaml
  family: yolov9
  size: [640, 640]
  latency_ms: 28.9084
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9m.yaml
  family: yolov9
  size: [800, 800]
  latency_ms: 42.5599
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9m.yaml
  family: yolov9
  size: [960, 960]
  latency_ms: 58.1132
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9m.yaml
  family: yolov9
  size: [1120, 1120]
  latency_ms: 77.3211
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: ultralytics:yolov9m.yaml
  family: yolov9
  size: [1280, 1280]
  latency_ms: 98.1898
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: archsearch:yolox_nano
  family: yolox
  size: [320, 320]
  latency_ms: 3.21
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: archsearch:yolox_nano
  family: yolox
  size: [480, 480]
  latency_ms: 4.65
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: archsearch:yolox_nano
  family: yolox
  size: [640, 640]
  latency_ms: 6.69
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: archsearch:yolox_tiny
  family: yolox
  size: [320, 320]
  latency_ms: 3.7
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: archsearch:yolox_tiny
  family: yolox
  size: [480, 480]
  latency_ms: 5.84
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
- network: archsearch:yolox_tiny
  family: yolox
  size: [640, 640]
  latency_ms: 9.04
  source: 'github.com/justincdavis/trtutils: benchmark/data/models/OrinNano-8GB.json'
  scale: 1.813
