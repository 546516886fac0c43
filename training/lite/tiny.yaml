# `tiny`: the same third stage, at the small size alone.
extends: settled.yaml
seed: 4
input_size: [160, 224]
augmentation: {small_steps: 0}
schedule: {epochs: 8}
