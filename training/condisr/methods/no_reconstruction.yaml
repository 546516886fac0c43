# C2SDG: the same split of the stem, with no reconstruction.
extends: condisr.yaml
model: {reconstruction_size: null}
