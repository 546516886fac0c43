# The values of the authors' anatomy-and-instrument masks. No real file was tried.
name: Cataract-1K
video_pattern: (case_?\d+)
classes:
  background: {values: 0, rest: true}
  cornea: 1
  pupil: [2, 3] # 3 is the implanted lens, which CaDIS does not label
  instrument: 4
