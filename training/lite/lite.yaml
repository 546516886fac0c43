# The last stage of the bundled model: much longer, with drawn instruments, and with the tissue
# that Endoscapes leaves unnamed model-labelled. For two processes; see the model card.
extends: stage2.yaml
start_from: runs/stage2/last.safetensors
data:
  labellers: [runs/labeller/last.safetensors, runs/stage2/last.safetensors]
augmentation:
  scale: [0.8, 1.9]
  mix_frames: 0.15
  paste_instruments: 0.3
  recolour_instruments: 0.25
  draw_instruments: 0.35
  discolour_tissue: 0.15
loss: {instrument_dice: 0.5}
schedule: {learning_rate: 0.0015, epochs: 10, steps_per_epoch: 400, average_decay: 0.995}
