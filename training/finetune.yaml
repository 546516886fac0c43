# Give the bundled model your classes in place of its own. To keep its classes and instruments,
# run `robustsurg-train finetune` instead.
extends: lite/base.yaml
start_from: lite
input_size: [224, 320]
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
