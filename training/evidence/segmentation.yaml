# The one budget and augmentation (the paper's kinds) that every run of docs/evidence.md shares.
model: {backbone: lite}
input_size: [160, 224]
cpu_bfloat16: true
fit_familiarity: false
augmentation: {scale: [0.75, 1.5]}
data: {balance_videos: 0.6}
loss: {whitening_warmup_epochs: 1, whitening_frames: 200}
schedule:
  optimizer: adamw
  learning_rate: 0.0015
  weight_decay: 0.05
  warmup_steps: 50
  batch_size: 8
  epochs: 4
  steps_per_epoch: 200
  patience: null
