space: space.yaml
data: data
profile: jetson_nano_10w
budget: 1.5ms
steps: 600
trials: 6
pretrained: false
baseline: null
