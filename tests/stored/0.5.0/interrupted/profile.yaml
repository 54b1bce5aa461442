format: 1
device:
  name: Jetson Nano
  runtime: TensorRT
  precision: fp16
  power_mode: 10 W
  versions: {}
origin: published
caveat: 'None of those timings has MobileNetV2, MobileNetV4, Ghost, Mish, AFFM or APM: these are predicted from similar kernels.'
costs_ms: {dense_mmacs: 0.0033394, depthwise_mmacs: 0.21872, grouped_mmacs: 0.081061, launches: 0.012173, moved_melements: 0.40567, mweights: 0.17859}
most: {dense_mmacs: 15347.0, depthwise_mmacs: 85.821, grouped_mmacs: 231.21, launches: 308.0, moved_melements: 123.63, mweights: 138.34}
error:
  left_out: families
  mean: 0.1595
  within_a_tenth: 0.4667
  upper_factor: 1.357
  by_family: {alexnet: 0.2251, densenet: 0.3428, mixnet: 0.0468, mobilenet: 0.2547, resnet: 0.0723, resnext: 0.3811, seresnet: 0.2631, shufflenet: 0.5532,
    squeezenet: 0.0213, vgg: 0.0947, yolo: 0.1809}
measurements:
- network: torchvision:alexnet
  family: alexnet
  size: [224, 224]
  latency_ms: 14.7
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:squeezenet1_0
  family: squeezenet
  size: [224, 224]
  latency_ms: 7.6
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:squeezenet1_1
  family: squeezenet
  size: [224, 224]
  latency_ms: 4.34
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:resnet18
  family: resnet
  size: [224, 224]
  latency_ms: 11.4
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:resnet34
  family: resnet
  size: [224, 224]
  latency_ms: 20.2
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:resnet50
  family: resnet
  size: [224, 224]
  latency_ms: 29.8
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:resnet152
  family: resnet
  size: [224, 224]
  latency_ms: 72.3
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:densenet121
  family: densenet
  size: [224, 224]
  latency_ms: 24.8
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:densenet201
  family: densenet
  size: [224, 224]
  latency_ms: 40.8
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:densenet161
  family: densenet
  size: [224, 224]
  latency_ms: 65.8
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:vgg11
  family: vgg
  size: [224, 224]
  latency_ms: 55.1
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:vgg13
  family: vgg
  size: [224, 224]
  latency_ms: 68.7
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:vgg16
  family: vgg
  size: [224, 224]
  latency_ms: 85.1
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:vgg11_bn
  family: vgg
  size: [224, 224]
  latency_ms: 54.8
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:vgg13_bn
  family: vgg
  size: [224, 224]
  latency_ms: 68.5
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: torchvision:vgg16_bn
  family: vgg
  size: [224, 224]
  latency_ms: 84.3
  source: 'github.com/NVIDIA-AI-IOT/torch2trt: benchmarks/JETSON_NANO.md'
  scale: 1.0
- network: timm:mixnet_s
  family: mixnet
  size: [224, 224]
  latency_ms: 22.5372
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 1.0
- network: timm:mixnet_l
  family: mixnet
  size: [224, 224]
  latency_ms: 42.1082
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 1.0
- network: torchvision:mobilenet_v3_small
  family: mobilenet
  size: [224, 224]
  latency_ms: 5.0241
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 1.0
- network: torchvision:mobilenet_v3_large
  family: mobilenet
  size: [224, 224]
  latency_ms: 11.278
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 1.0
- network: torchvision:resnet18
  family: resnet
  size: [224, 224]
  latency_ms: 10.8578
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 1.0
- network: torchvision:resnet34
  family: resnet
  size: [224, 224]
  latency_ms: 19.5193
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 1.0
- network: torchvision:resnet50
  family: resnet
  size: [224, 224]
  latency_ms: 29.2816
  source: 'github.com/Nota-NetsPresso/netspresso-trainer: docs/benchmarks/device_matrix/tensorrt.md'
  scale: 1.0
- network: torchvision:resnet50
  family: resnet
  size: [224, 224]
  latency_ms: 30.54
  source: 'github.com/open-mmlab/mmdeploy: docs/en/03-benchmark/benchmark.md'
  scale: 1.0
- network: torchvision:resnext50_32x4d
  family: resnext
  size: [224, 224]
  latency_ms: 49.18
  source: 'github.com/open-mmlab/mmdeploy: docs/en/03-benchmark/benchmark.md'
  scale: 1.0
- network: timm:seresnet50
  family: seresnet
  size: [224, 224]
  latency_ms: 48.78
  source: 'github.com/open-mmlab/mmdeploy: docs/en/03-benchmark/benchmark.md'
  scale: 1.0
- network: torchvision:shufflenet_v2_x1_0
  family: shufflenet
  size: [224, 224]
  latency_ms: 10.23
  source: 'github.com/open-mmlab/mmdeploy: docs/en/03-benchmark/benchmark.md'
  scale: 1.0
- network: ultralytics:yolov5n.yaml
  family: yolo
  size: [640, 640]
  latency_ms: 50.0
  source: 'github.com/Qengineering/YoloV8-TensorRT-Jetson_Nano: README.md'
  scale: 1.0
- network: ultralytics:yolov8n.yaml
  family: yolo
  size: [640, 640]
  latency_ms: 52.6
  source: 'github.com/Qengineering/YoloV8-TensorRT-Jetson_Nano: README.md'
  scale: 1.0
- network: ultralytics:yolov8s.yaml
  family: yolo
  size: [640, 640]
  latency_ms: 108.1
  source: 'github.com/Qengineering/YoloV8-TensorRT-Jetson_Nano: README.md'
  scale: 1.0
