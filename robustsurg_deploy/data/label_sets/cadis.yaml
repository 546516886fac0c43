# CaDIS's 36 ids, merged to what Cataract-1K also labels. No real file was tried.
# Cataract-1K has no iris class: its cornea is the whole disc around the pupil.
name: CaDIS
ignore: 255
video_pattern: (Video\d+)
classes:
  background: {values: [1, 2, 3, 5], rest: true} # tape, hand, eye retractors, skin
  cornea: [4, 6] # iris, cornea
  pupil: 0
  instrument: [7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,
    28, 29, 30, 31, 32, 33, 34, 35]
