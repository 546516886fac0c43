extends: ../paper/robustsurg.yaml
loss: {causality_halves: [kept]}
