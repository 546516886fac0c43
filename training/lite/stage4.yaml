# Stage 4 of the bundled model: longer, and with the tissue that Endoscapes leaves unnamed
# model-labelled.
extends: stage3.yaml
start_from: runs/stage3/last.safetensors
data:
  labellers: [runs/labeller/last.safetensors, runs/stage3/last.safetensors]
schedule: {decay_power: 0.9, decay_reach: 0.5, epochs: 6, average_decay: 0.998}
