# For a model that also learns from footage, which has enough frames for a longer run.
extends: settings.yaml
name: finetune
schedule:
  optimizer: muon
  momentum: 0.95
  learning_rate: 0.0005
  decay_power: 1
  warmup_steps: 50
  batch_size: 16
  epochs: 4
  steps_per_epoch: 200
  average_decay: 0.99
