# Stage 2 of the bundled model: every set, with the teacher's labels, and the instrument outputs.
extends: stage1.yaml
start_from: runs/stage1/last.safetensors
data:
  model_labels: training/lite/labels.zip
  extra:
    - {path: ../endoscapes/train, labelled_as: endoscapes, share: 0.13}
    - {path: ../robustmis/train, labelled_as: robustmis, share: 0.2}
    - {path: ../m2cai16/train, labelled_as: m2cai16, has_masks: false, share: 0.27}
    - {path: ../sages/train, labelled_as: sages, has_masks: false, share: 0.13}
    - {path: ../glenda, labelled_as: glenda, has_masks: false, share: 0.07}
  unfamiliar:
    path: ../photographs
    share: 0.015
    credit: BSDS500 (Arbelaez, Maire, Fowlkes and Malik 2011), for non-commercial research
augmentation:
  mix_frames: 0.05
  paste_instruments: 0.25
  recolour_instruments: 0.12
  draw_instruments: 0.08
  discolour_tissue: 0.06
loss: {kinds: 0.4}
schedule: {learning_rate: 0.0015, decay_power: 1, epochs: 12, steps_per_epoch: 1000, average_decay: 0.997}
