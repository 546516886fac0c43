extends: robustsurg.yaml
model: {method: snr}
