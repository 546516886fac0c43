# The fifth stage: the rate falls to zero.
extends: long.yaml
start_from: runs/long/last.safetensors
seed: 6
fit_familiarity: true
schedule: {warmup_steps: 20, decay_reach: 1, epochs: 9}
