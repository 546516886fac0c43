name: CholecSeg8k
credit: CholecSeg8k (Hong et al. 2020), on Cholec80 (Twinanda et al., CAMMA), CC BY-NC-SA 4.0
ignore: [0, 255]
classes: # watershed codes, in decimal
  background: 50
  abdominal_wall: 11
  liver: 21
  gastrointestinal_tract: 13
  fat: 12
  grasper: 31
  connective_tissue: 23
  blood: 24
  cystic_duct: 25
  hook: 32
  gallbladder: 22
  hepatic_vein: 33
  liver_ligament: 5
