# The longest stage, at a steady rate. Kinds count double, since narrowing cost them most.
extends: labelled.yaml
start_from: runs/settled/last.safetensors
seed: 5
fit_familiarity: false
loss: {kinds: 0.8}
schedule: {learning_rate: 0.001, epochs: 15, steps_per_epoch: 250}
