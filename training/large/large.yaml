# The bundled `large`: a head on frozen DINOv2-base. README.md has the commands.
licence: CC BY-NC-SA 4.0
model:
  backbone: frozen_dinov2_base
  method: baseline
  presence_gate: true
  veto:
    classes: [liver, gallbladder, cystic_duct, hepatic_vein, liver_ligament]
    threshold: 0
input_size: [280, 392]
half_checkpoint: true
cpu_bfloat16: true
compile: true
validated: [cystic_duct, trocar]  # on other data than CholecSeg8k's; see the model card
feature_cache: {folder: runs/features, copies: 0.3}
data:
  more_classes: [trocar]
  # The only clips that show connective tissue are of video 01, so one minute of it is watched.
  leave_out: [video01_14859/*, video01_14939/*, video01_15019/*, video01_15099/*]
  balance_videos: 0.6
  balance_classes: 0.4
  model_labels: runs/first_labels.zip
  extra:
    - {path: ../endoscapes/train, labelled_as: endoscapes, share: 0.16}
    - {path: ../robustmis/train, labelled_as: robustmis, share: 0.23}
    - {path: ../m2cai16/train, labelled_as: m2cai16, has_masks: false, share: 0.19}
    - {path: ../sages/train, labelled_as: sages, has_masks: false, share: 0.07}
    - {path: ../glenda, labelled_as: glenda, has_masks: false, share: 0.04}
    - {path: ../enid, labelled_as: enid, has_masks: false, share: 0.015}
    - {path: ../desmoke, labelled_as: desmoke, has_masks: false, share: 0.02}
    - {path: ../intermountain/appendectomy, labelled_as: appendectomy, has_masks: false, share: 0.015}
    - {path: ../intermountain/trocar, labelled_as: trocars, has_masks: false, share: 0.01}
  unfamiliar:
    path: ../photographs
    share: 0.005
    credit: BSDS500 (Arbelaez, Maire, Fowlkes and Malik 2011), for non-commercial research
augmentation:
  scale: [0.8, 1.5]
  stretch: 0.3
  rotation_degrees: 40
  jitter: 0.35
  hue: 0.03
  white_balance: 0.15
  gamma: 0.35
  blur: 0.1
  borrow_colours: 0.2
  uneven_light: 0.4
  overexposure: 0.1
  defocus: 0.05
  smoke: 0.15
  glare: 0.1
  noise: 0.2
  compression: 0.15
  captions: 0.04
  scope_circle: 0.25
  port_wall: 0.05
  draw_gauze: 0.02
  blank: 0.003
loss: {dice: 0.5, instrument_dice: 1, kinds: 0.4, presence: 0.5, auxiliary: 0.2}
schedule:
  optimizer: muon
  momentum: 0.95
  learning_rate: 0.002
  weight_decay: 0.1
  decay_power: 1
  warmup_steps: 30
  batch_size: 16
  epochs: 9
  steps_per_epoch: 200
  patience: null
  average_decay: 0.99
  clip_gradient_norm: 5
