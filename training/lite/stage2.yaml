# The second stage: longer, with more of the pelvis and more changes of camera.
extends: stage1.yaml
start_from: runs/stage1/last.safetensors
data:
  extra:
    - {path: ../endoscapes/train, labelled_as: endoscapes, share: 0.14}
    - {path: ../robustmis/train, labelled_as: robustmis, share: 0.19}
    - {path: ../m2cai16/train, labelled_as: m2cai16, has_masks: false, share: 0.23}
    - {path: ../sages/train, labelled_as: sages, has_masks: false, share: 0.09}
    - {path: ../glenda, labelled_as: glenda, has_masks: false, share: 0.1}
augmentation:
  scale: [0.75, 1.65]
  jitter: 0.4
  borrow_colours: 0.35
  port_wall: 0.012
  draw_gauze: 0.05
  blank: 0.005
schedule:
  learning_rate: 0.0012
  decay_reach: 1
  epochs: 11
  steps_per_epoch: 500
  average_decay: 0.997
