# How `lite` trains, whatever the data.
licence: CC BY-NC-SA 4.0
model: {backbone: lite, norm_places: [layer1, layer2], presence_gate: true}
input_size: [224, 320]
half_checkpoint: true
cpu_bfloat16: true
data: {balance_videos: 0.6, balance_classes: 0.3}
augmentation:
  scale: [0.75, 1.5]
  stretch: 0.35
  rotation_degrees: 25
  jitter: 0.4
  hue: 0.03
  white_balance: 0.15
  gamma: 0.35
  blur: 0.3
  borrow_colours: 0.35
  uneven_light: 0.4
  overexposure: 0.1
  defocus: 0.08
  captions: 0.04
  smoke: 0.15
  glare: 0.12
  noise: 0.3
  compression: 0.25
  scope_circle: 0.25
  port_wall: 0.01
  blank: 0.005
  mix_frames: 0.03
  paste_instruments: 0.25
  shrink_pasted: 0.4
  recolour_instruments: 0.1
  draw_instruments: 0.04
  draw_gauze: 0.04
  discolour_tissue: 0.05
  small_steps: 0.25
  small_size: [160, 224]
loss: {dice: 0.5, instrument_dice: 1, kinds: 0.4, whitening_warmup_epochs: 0, whitening_frames: 200}
schedule:
  optimizer: muon
  momentum: 0.95
  learning_rate: 0.0013
  weight_decay: 0.05
  decay_power: 1
  warmup_steps: 50
  batch_size: 16
  epochs: 60
  steps_per_epoch: 500
  patience: null
  average_decay: 0.997
  clip_gradient_norm: 5
