extends: ../paper/robustsurg.yaml
model: {snr_places: [layer1, layer2, layer3, layer4]}
