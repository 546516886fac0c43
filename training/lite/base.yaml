# What the recipes for the `lite` network share.
licence: CC BY-NC-SA 4.0
model: {backbone: lite}
input_size: [192, 256]
data: {balance_videos: 0.6, balance_classes: 0.3}
augmentation:
  scale: [0.8, 1.7]
  stretch: 0.35
  rotation_degrees: 50
  jitter: 0.35
  hue: 0.03
  white_balance: 0.15
  gamma: 0.35
  blur: 0.3
  uneven_light: 0.4
  smoke: 0.2
  glare: 0.2
  noise: 0.3
  compression: 0.25
  scope_circle: 0.25
  mix_frames: 0.2
  paste_instruments: 0.4
  recolour_instruments: 0.4
loss: {dice: 0.5}
schedule:
  optimizer: adamw
  learning_rate: 0.002
  weight_decay: 0.05
  warmup_steps: 50
  batch_size: 8
  epochs: 24
  steps_per_epoch: 75
  patience: null
  average_decay: 0.99
  clip_gradient_norm: 5
