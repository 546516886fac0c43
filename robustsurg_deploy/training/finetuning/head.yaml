# For a start with a frozen backbone, such as `large`.
extends: settings.yaml
name: finetune
feature_cache: {copies: 5}  # fewer if there are many frames
augmentation: {blur: 0.1, paste_instruments: 0.25, recolour_instruments: 0.1}
schedule:
  optimizer: muon
  momentum: 0.95
  learning_rate: 0.001
  frozen: [encoder.neck.stem.*]  # the probe for views reads its statistics
  epochs: 4
  steps_per_epoch: 50
