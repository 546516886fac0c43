extends: ../methods/condisr.yaml
model: {style_mixing: mixstyle}
