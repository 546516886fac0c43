# Stage 1 of the bundled model: CholecSeg8k alone, from ImageNet weights.
extends: base.yaml
half_checkpoint: true
augmentation: {mix_frames: 0, rotation_degrees: 25}
schedule: {learning_rate: 0.0015, epochs: 16, steps_per_epoch: 100}
