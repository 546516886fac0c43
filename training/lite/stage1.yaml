# The first stage: every set, with the teacher's labels, and the instrument outputs.
# It starts from the weights of release 0.1.0, less the stem's block. README.md has the commands.
extends: base.yaml
start_from: runs/lite-0.1.0.safetensors
keep_architecture: false
model: {norm_places: [layer1, layer2], presence_gate: true}
input_size: [224, 320]
half_checkpoint: true
cpu_bfloat16: true
compile: true
data:
  model_labels: training/lite/labels.zip
  extra:
    - {path: ../endoscapes/train, labelled_as: endoscapes, share: 0.13}
    - {path: ../robustmis/train, labelled_as: robustmis, share: 0.21}
    - {path: ../m2cai16/train, labelled_as: m2cai16, has_masks: false, share: 0.28}
    - {path: ../sages/train, labelled_as: sages, has_masks: false, share: 0.12}
    - {path: ../glenda, labelled_as: glenda, has_masks: false, share: 0.06}
  unfamiliar:
    path: ../photographs
    share: 0.01
    credit: BSDS500 (Arbelaez, Maire, Fowlkes and Malik 2011), for non-commercial research
augmentation:
  scale: [0.85, 1.6]
  rotation_degrees: 35
  mix_frames: 0.03
  paste_instruments: 0.25
  recolour_instruments: 0.1
  draw_instruments: 0.06
  discolour_tissue: 0.05
loss: {instrument_dice: 1, kinds: 0.4, whitening_warmup_epochs: 1, whitening_frames: 200}
schedule:
  learning_rate: 0.0015
  decay_power: 1
  decay_reach: 0.833333
  epochs: 5
  steps_per_epoch: 400
  average_decay: 0.995
