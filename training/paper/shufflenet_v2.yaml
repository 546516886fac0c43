extends: robustsurg.yaml
model: {backbone: shufflenet_v2}
