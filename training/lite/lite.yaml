# The last stage of the bundled model: a larger input, milder zoom and rotation, and a rate that
# falls to zero.
extends: stage4.yaml
start_from: runs/stage4/last.safetensors
input_size: [224, 320]
cpu_bfloat16: false
compile: false
fit_familiarity: true
data:
  labellers: [runs/stage4/last.safetensors]
augmentation: {scale: [0.8, 1.6], rotation_degrees: 30}
schedule:
  learning_rate: 0.0004
  decay_reach: 1
  epochs: 1
  steps_per_epoch: 900
  average_decay: 0.995
