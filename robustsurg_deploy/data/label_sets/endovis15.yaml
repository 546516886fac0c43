name: EndoVis15
credit: EndoVis 2015 rigid instruments (the MICCAI 2015 EndoVis organisers)
classes:
  tissue: {values: 0, rest: true}
  instrument: {values: [70, 160], includes: [grasper, hook, tool]}
