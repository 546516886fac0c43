name: Endoscapes
credit: Endoscapes-Seg50 (Murali, Alapatt, Mascagni et al. 2023), CC BY-NC-SA 4.0
ignore: 255
classes:
  other: {values: 0, rest: true}
  cystic_plate: 1
  hepatocystic_triangle: 2
  cystic_artery: 3
  cystic_duct: 4
  gallbladder: 5
  tool: {values: 6, includes: [grasper, hook, instrument]}
