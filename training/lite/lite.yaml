# The last stage, which makes `lite`. People's masks get more of each batch.
extends: settled.yaml
start_from: runs/settled/last.safetensors
seed: 7
data:
  extra:
    - {path: ../endoscapes/train, labelled_as: endoscapes, share: 0.155}
    - {path: ../robustmis/train, labelled_as: robustmis, share: 0.22}
    - {path: ../m2cai16/train, labelled_as: m2cai16, has_masks: false, share: 0.2}
    - {path: ../sages/train, labelled_as: sages, has_masks: false, share: 0.11}
    - {path: ../glenda, labelled_as: glenda, has_masks: false, share: 0.05}
    - {path: ../enid, labelled_as: enid, has_masks: false, share: 0.025}
    - {path: ../desmoke, labelled_as: desmoke, has_masks: false, share: 0.02}
    - {path: ../intermountain/appendectomy, labelled_as: appendectomy, has_masks: false, share: 0.025}
    - {path: ../intermountain/cholecystectomy, labelled_as: intermountain, has_masks: false, share: 0.02}
    - {path: ../intermountain/trocar, labelled_as: trocars, has_masks: false, share: 0.005}
schedule: {learning_rate: 0.0008, warmup_steps: 50, epochs: 18}
