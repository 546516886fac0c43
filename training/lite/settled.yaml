# The third stage, in which the rate falls to zero.
extends: labelled.yaml
start_from: runs/labelled/last.safetensors
seed: 3
schedule: {decay_reach: 1, epochs: 10, steps_per_epoch: 250}
