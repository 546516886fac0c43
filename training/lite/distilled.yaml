# Distil teacher.yaml into lite. Meant for a GPU; only tried for a few steps, and not shipped.
extends: base.yaml
teacher: runs/teacher/last.safetensors
half_checkpoint: true
data:
  extra:
    - {path: ../endoscapes/train, merge_into_rest: [cystic_duct], share: 0.4}
augmentation: {mix_frames: 0.3}
loss: {distillation: 1, whitening_warmup_epochs: 1}
schedule:
  learning_rate: 0.003
  warmup_steps: 200
  batch_size: 64
  epochs: 16
  steps_per_epoch: 500
  average_decay: 0.998
