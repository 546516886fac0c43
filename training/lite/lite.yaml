# The last stage of the bundled model: much longer, and with the tissue that Endoscapes leaves
# unnamed model-labelled.
extends: stage3.yaml
start_from: runs/stage3/last.safetensors
fit_familiarity: true
data:
  labellers: [runs/labeller/last.safetensors, runs/stage3/last.safetensors]
schedule: {decay_power: 0.9, epochs: 12, average_decay: 0.998}
