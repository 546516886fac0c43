# The third stage: Muon in place of AdamW, twice the batch, and more kinds of bad picture.
extends: stage2.yaml
start_from: runs/stage2/last.safetensors
seed: 1
model:
  veto:
    classes: [liver, gallbladder, cystic_duct, hepatic_vein, liver_ligament]
    threshold: 0
data:
  extra:
    - {path: ../endoscapes/train, labelled_as: endoscapes, share: 0.15}
    - {path: ../robustmis/train, labelled_as: robustmis, share: 0.25}
    - {path: ../m2cai16/train, labelled_as: m2cai16, has_masks: false, share: 0.19}
    - {path: ../sages/train, labelled_as: sages, has_masks: false, share: 0.09}
    - {path: ../glenda, labelled_as: glenda, has_masks: false, share: 0.09}
augmentation:
  scale: [0.75, 1.5]
  rotation_degrees: 25
  smoke: 0.15
  glare: 0.12
  overexposure: 0.1
  defocus: 0.08
  captions: 0.04
  port_wall: 0.01
  paste_instruments: 0.25
  shrink_pasted: 0.4
loss: {whitening_warmup_epochs: 0}
schedule:
  optimizer: muon
  momentum: 0.95
  learning_rate: 0.0013
  warmup_steps: 30
  batch_size: 16
  decay_reach: 0.333333
  epochs: 2
  steps_per_epoch: 400
  average_decay: 0.995
