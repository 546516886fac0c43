extends: condisr.yaml
model: {disentangle: false}
three_views: false
