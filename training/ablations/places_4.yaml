extends: ../paper/robustsurg.yaml
model:
  norm_places: [stem, layer1, layer2, layer3]
  snr_places: [layer1, layer2, layer3, layer4]
