# A head like that of `large`, for the fine-tuning study. Like release 0.1.0's `lite`, it meets only
# CholecSeg8k and Endoscapes. It has no model labels, since their makers saw colorectal surgery.
extends: large.yaml
model: {veto: null}
compile: false
fit_familiarity: false
validated: []
feature_cache: {copies: 0}
data:
  more_classes: []
  leave_out: []
  model_labels: null
  extra:
    - {path: ../endoscapes/train, share: 0.35}
  unfamiliar: null
schedule: {epochs: 2, steps_per_epoch: 300}
