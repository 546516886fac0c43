# The stage that makes `tiny`: it fits `lite` to the small size.
extends: lite.yaml
start_from: runs/lite/last.safetensors
seed: 8
input_size: [160, 224]
augmentation: {small_steps: 0}
schedule: {learning_rate: 0.0004, epochs: 5}
