# ConDiSR as published. Each folder here is one of the paper's tables; run it with
#   robustsurg-protocol training/condisr/methods/*.yaml --data camelyon17_v1.0 --out runs/condisr
task: classification
input_size: [96, 96]
model: {disentangle: true, reconstruction_size: 48}
three_views: true
schedule:
  optimizer: adam
  learning_rate: 0.001
  weight_decay: 0
  decay_power: 0
  batch_size: 256
  epochs: 50
  patience: null
