extends: ../paper/robustsurg.yaml
model: {norm_places: [stem, layer1], snr_places: [layer1, layer2]}
