# A check of the whole path in under a minute, on video.phantom.write_phantom_dataset's frames.
model: {backbone: lite, lite_depths: [1, 1, 1, 1]}
weights: null
input_size: [64, 96]
augmentation: {scale: [0.9, 1.2], jitter: 0.15, hue: 0.02}
loss: {dice: 1, whitening_warmup_epochs: 1, whitening_frames: 8}
schedule: {optimizer: adamw, learning_rate: 0.003, batch_size: 4, epochs: 3, steps_per_epoch: 40}
