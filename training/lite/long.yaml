# The fourth stage, at a steady rate, for two processes. Kinds count double, since
# narrowing cost them most.
extends: labelled.yaml
start_from: runs/tiny/last.safetensors
seed: 5
fit_familiarity: false
loss: {kinds: 0.8}
schedule: {learning_rate: 0.001, batch_size: 8, epochs: 8, steps_per_epoch: 250}
