extends: ../paper/robustsurg.yaml
model: {norm_places: [stem], snr_places: [layer1]}
