# Fits the veto's own vote to the trained head, whose weights stay as they are.
extends: large.yaml
name: large
start_from: runs/large/last.safetensors
keep_architecture: false
compile: false
model:
  veto: {own_vote: true}
feature_cache: {copies: 0}
data:
  # With these labels, one hospital's camera is on both sides of the vote.
  model_labels: training/lite/labels.zip
  extra:
    - {path: ../endoscapes/train, labelled_as: endoscapes, share: 0.1}
    - {path: ../robustmis/train, labelled_as: robustmis, share: 0.1}
    - {path: ../m2cai16/train, labelled_as: m2cai16, has_masks: false, share: 0.1}
    - {path: ../sages/train, labelled_as: sages, has_masks: false, share: 0.1}
    - {path: ../glenda, labelled_as: glenda, has_masks: false, share: 0.1}
    - {path: ../enid, labelled_as: enid, has_masks: false, share: 0.1}
    - {path: ../desmoke, labelled_as: desmoke, has_masks: false, share: 0.1}
    - {path: ../intermountain/appendectomy, labelled_as: appendectomy, has_masks: false, share: 0.1}
    - {path: ../intermountain/cholecystectomy, labelled_as: intermountain, has_masks: false, share: 0.1}
schedule: {learning_rate: 1.0e-12, freeze_norms: true, epochs: 1, steps_per_epoch: 1, average_decay: null}
