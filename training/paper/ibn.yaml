extends: robustsurg.yaml
model: {method: ibn}
