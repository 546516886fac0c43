# Fine-tuned DINOv2, which labels what the public sets leave unlabelled. It is not shipped.
extends: base.yaml
model: {backbone: dinov2_small, method: baseline}
input_size: [224, 308]
cpu_bfloat16: true
half_checkpoint: true
fit_familiarity: false
data:
  extra:
    - {path: ../endoscapes/train, share: 0.33}
    - {path: ../robustmis/train, share: 0.3}
augmentation:
  scale: [1, 1.9]
  rotation_degrees: 25
  mix_frames: 0
  paste_instruments: 0.15
  recolour_instruments: 0.15
  draw_instruments: 0.1
loss: {instrument_dice: 0.5}
schedule:
  learning_rate: 0.002
  backbone_rate_scale: 0.02
  frozen: ["*.blocks.[0-5].*", "*_embed*", "*_token"]  # halves the backward pass
  warmup_steps: 30
  batch_size: 4
  epochs: 4
  steps_per_epoch: 250
  average_decay: 0.99
  clip_gradient_norm: 1
