name: polyps
threshold: 127 # Kvasir-SEG's masks are JPEG
stills: true
classes:
  background: {values: 0, rest: true}
  polyp: 255
