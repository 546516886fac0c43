extends: robustsurg.yaml
model: {backbone: mobilenet_v2}
