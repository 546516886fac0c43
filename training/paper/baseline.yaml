extends: robustsurg.yaml
model: {method: baseline}
