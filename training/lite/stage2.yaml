# Stage 2 of the bundled model: Endoscapes joins, which triples the patients.
extends: stage1.yaml
start_from: runs/stage1/last.safetensors
data:
  extra:
    - {path: ../endoscapes/train, merge_into_rest: [cystic_duct], share: 0.45}
loss: {whitening_warmup_epochs: 0, whitening_frames: 200}
schedule: {learning_rate: 0.001, epochs: 3, steps_per_epoch: 250}
