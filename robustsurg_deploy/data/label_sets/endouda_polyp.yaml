# Binary masks, as the set is described. No real file was tried.
name: EndoUDA
threshold: 127
stills: true
classes:
  background: {values: 0, rest: true}
  polyp: 255
