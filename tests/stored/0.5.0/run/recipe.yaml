format: 1
space: /project/space.yaml
profile: jetson_nano_10w
ssh: null
budget: 1.5ms
targets: {}
limits: {parameters: null, macs: null, energy_mj: null}
time: 30m
steps: 600
trials: 6
data: /project/data
classes:
  rename: {}
  drop: []
size: null
seed: 0
pretrained: false
weights: null
start_from: null
teacher: auto
unlabeled: []
baseline: null
finalists:
  best: {}
shares: {}
