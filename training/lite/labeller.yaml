# Fine-tuned DINOv2, which names the tissue that Endoscapes leaves unnamed.
extends: base.yaml
model: {backbone: dinov2_small, method: baseline}
input_size: [224, 294]
cpu_bfloat16: true
fit_familiarity: false
data:
  extra:
    - {path: ../endoscapes/train, merge_into_rest: [cystic_duct], share: 0.3}
augmentation:
  scale: [1, 1.9]
  rotation_degrees: 25
  mix_frames: 0
  paste_instruments: 0.1
  recolour_instruments: 0.1
schedule:
  learning_rate: 0.003
  backbone_rate_scale: 0.01
  warmup_steps: 30
  batch_size: 4
  epochs: 1
  steps_per_epoch: 950
  average_decay: 0.98
  clip_gradient_norm: 1
