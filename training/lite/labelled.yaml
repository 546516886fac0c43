# The second stage: the labels alone, which need no cache of the teacher's features.
extends: taught.yaml
start_from: runs/taught/last.safetensors
seed: 2
teacher: null
loss: {distillation: 0, features: 0}
schedule: {epochs: 3, steps_per_epoch: 150}
