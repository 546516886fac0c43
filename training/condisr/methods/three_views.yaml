extends: condisr.yaml
model: {disentangle: false}
