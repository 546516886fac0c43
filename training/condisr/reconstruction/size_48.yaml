extends: ../methods/condisr.yaml
model: {reconstruction_size: 48}
