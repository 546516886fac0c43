# Stage 3 of the bundled model: drawn instruments and discoloured tissue join.
extends: stage2.yaml
start_from: runs/stage2/last.safetensors
cpu_bfloat16: true
compile: true
fit_familiarity: false
augmentation:
  scale: [0.8, 1.9]
  mix_frames: 0.15
  paste_instruments: 0.3
  recolour_instruments: 0.25
  draw_instruments: 0.35
  discolour_tissue: 0.15
loss: {instrument_dice: 0.5}
schedule: {decay_power: 0, epochs: 3, steps_per_epoch: 1000, average_decay: 0.997}
