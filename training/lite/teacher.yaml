# Fine-tune DINOv2 as a teacher. Meant for a GPU; only tried for a few steps.
extends: base.yaml
model: {backbone: dinov2_base, method: baseline}
input_size: [252, 336]
data:
  extra:
    - {path: ../endoscapes/train, merge_into_rest: [cystic_duct], share: 0.35}
schedule:
  learning_rate: 0.001
  backbone_rate_scale: 0.025
  warmup_steps: 100
  batch_size: 32
  epochs: 3
  steps_per_epoch: 600
  average_decay: 0.997
  clip_gradient_norm: 1
