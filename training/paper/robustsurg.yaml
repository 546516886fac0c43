# The paper's model and optimiser on CholecSeg8k, split by video. Settings that the paper leaves
# out are ours; docs/method.md lists them.
licence: CC BY-NC-SA 4.0
model: {backbone: resnet50, method: robustsurg}
input_size: [480, 860]
framing: false
schedule: {optimizer: sgd, learning_rate: 0.01, batch_size: 8, epochs: 100, patience: 20}
