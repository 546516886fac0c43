# The third stage, which makes `tiny`: the rate falls to zero, at the small size alone.
extends: labelled.yaml
start_from: runs/labelled/last.safetensors
seed: 4
input_size: [160, 224]
augmentation: {small_steps: 0}
schedule: {decay_reach: 1, epochs: 8, steps_per_epoch: 250}
