extends: robustsurg.yaml
model: {method: robustnet}
