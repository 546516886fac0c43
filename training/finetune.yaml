# Fine-tune the bundled model on your own frames and classes: minutes on a CPU.
extends: lite/base.yaml
start_from: lite
augmentation: {mix_frames: 0}
loss: {whitening_warmup_epochs: 1}
schedule:
  learning_rate: 0.001
  backbone_rate_scale: 0.3
  warmup_steps: 20
  epochs: 12
  steps_per_epoch: 40
  patience: 4
  average_decay: 0.95
