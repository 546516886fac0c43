# `robustsurg-train finetune`. The input size and the framing are those of the starting model.
name: finetune
start_from: lite
keep_classes: true
half_checkpoint: true
cpu_bfloat16: true
data: {validation_share: 0.2, balance_videos: 0.6, balance_classes: 0.3}
augmentation:
  scale: [0.85, 1.7]
  stretch: 0.35
  rotation_degrees: 40
  jitter: 0.35
  hue: 0.04
  white_balance: 0.15
  gamma: 0.35
  blur: 0.3
  uneven_light: 0.4
  smoke: 0.2
  glare: 0.2
  noise: 0.3
  compression: 0.25
  scope_circle: 0.25
  paste_instruments: 0.4
  recolour_instruments: 0.2
loss: {dice: 0.5, instrument_dice: 1, presence: 0, whitening: 0, whitening_frames: 16, retention: 2}
schedule:
  optimizer: adamw
  learning_rate: 0.0003
  backbone_rate_scale: 0.5
  freeze_norms: true
  weight_decay: 0
  warmup_steps: 20
  batch_size: 8
  epochs: 4
  steps_per_epoch: 100
  patience: null
  average_decay: 0.97
  clip_gradient_norm: 5
