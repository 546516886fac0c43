# Stage 1 of the bundled model: colorectal instruments join, and the stem's block goes.
# It starts from the weights of release 0.1.0; README.md says how to get them.
extends: base.yaml
start_from: runs/lite-0.1.0.safetensors
keep_architecture: false
model: {norm_places: [layer1, layer2], presence_gate: true}
input_size: [224, 320]
half_checkpoint: true
cpu_bfloat16: true
compile: true
fit_familiarity: false
data:
  extra:
    - {path: ../endoscapes/train, share: 0.25}
    - {path: ../robustmis/train, share: 0.4}
augmentation:
  scale: [0.85, 1.7]
  rotation_degrees: 40
  mix_frames: 0.1
  paste_instruments: 0.3
  recolour_instruments: 0.2
  draw_instruments: 0.2
  discolour_tissue: 0.1
loss: {instrument_dice: 1, whitening_warmup_epochs: 0, whitening_frames: 200}
schedule: {learning_rate: 0.001, decay_power: 0, epochs: 1, steps_per_epoch: 1000}
