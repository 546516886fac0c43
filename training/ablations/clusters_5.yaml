extends: ../paper/robustsurg.yaml
loss: {whitening_clusters: 5}
