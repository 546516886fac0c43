# The eight classes that the RobustSurg paper lists, numbered in its order. The mask values are
# not published and no real file was tried: copy this file and correct them for your copy.
name: HeiCholeSeg
ignore: 255
classes:
  background: 0
  liver: 1
  gastrointestinal_tract: 2
  fat: 3
  grasper: 4
  abdominal_wall: 5
  hook: 6
  gallbladder: 7
