# The bundled model: the third stage's settings, until the learning rate reaches zero.
extends: stage3.yaml
start_from: runs/stage3/last.safetensors
seed: 2
validated: [cystic_duct]  # on Endoscapes, where it must reach 40 IoU
schedule: {learning_rate: 0.00087, decay_reach: 1, epochs: 16, steps_per_epoch: 200}
