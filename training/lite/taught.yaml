# The first stage: it narrows release 0.2.0's network, which then learns from the labels,
# soft scores and features of `large`. README.md has the commands.
extends: base.yaml
start_from: runs/lite-0.2.0.safetensors
keep_architecture: false
teacher: large
feature_cache: {folder: runs/features}
input_size: [224, 320]
half_checkpoint: true
cpu_bfloat16: true
compile: true
model:
  lite_inner_widths: [48, 96, 160, 256]
  norm_places: [layer1, layer2]
  presence_gate: true
  veto:
    classes: [liver, gallbladder, cystic_duct, hepatic_vein, liver_ligament]
    threshold: 0
    own_vote: true
validated: [cystic_duct, trocar]  # on other data than CholecSeg8k's; see the model card
data:
  more_classes: [trocar]
  leave_out: [video01_14859/*, video01_14939/*, video01_15019/*, video01_15099/*]
  model_labels: training/lite/labels.zip
  extra:
    - {path: ../endoscapes/train, labelled_as: endoscapes, share: 0.12}
    - {path: ../robustmis/train, labelled_as: robustmis, share: 0.19}
    - {path: ../m2cai16/train, labelled_as: m2cai16, has_masks: false, share: 0.19}
    - {path: ../sages/train, labelled_as: sages, has_masks: false, share: 0.15}
    - {path: ../glenda, labelled_as: glenda, has_masks: false, share: 0.06}
    - {path: ../enid, labelled_as: enid, has_masks: false, share: 0.03}
    - {path: ../desmoke, labelled_as: desmoke, has_masks: false, share: 0.025}
    - {path: ../intermountain/appendectomy, labelled_as: appendectomy, has_masks: false, share: 0.025}
    - {path: ../intermountain/cholecystectomy, labelled_as: intermountain, has_masks: false, share: 0.03}
    - {path: ../intermountain/trocar, labelled_as: trocars, has_masks: false, share: 0.005}
  unfamiliar:
    path: ../photographs
    share: 0.01
    credit: BSDS500 (Arbelaez, Maire, Fowlkes and Malik 2011), for non-commercial research
augmentation:
  scale: [0.75, 1.5]
  rotation_degrees: 25
  jitter: 0.4
  borrow_colours: 0.35
  overexposure: 0.1
  defocus: 0.08
  captions: 0.04
  smoke: 0.15
  glare: 0.12
  port_wall: 0.01
  blank: 0.005
  mix_frames: 0.03
  paste_instruments: 0.25
  shrink_pasted: 0.4
  recolour_instruments: 0.1
  draw_instruments: 0.04
  draw_gauze: 0.04
  discolour_tissue: 0.05
  small_steps: 0.25
  small_size: [160, 224]
loss:
  instrument_dice: 1
  kinds: 0.4
  distillation: 1
  features: 2
  causality_stride: 4
  whitening_warmup_epochs: 0
  whitening_frames: 200
schedule:
  optimizer: muon
  momentum: 0.95
  learning_rate: 0.0013
  decay_power: 1
  batch_size: 16
  decay_reach: 0
  epochs: 2
  steps_per_epoch: 250
  average_decay: 0.997
