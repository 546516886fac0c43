name: ROBUST-MIS
credit: ROBUST-MIS 2019 (Maier-Hein, Wagner, Ross et al. 2021), CC BY-NC-SA
classes:
  tissue: {values: 0, rest: true}
  instrument: {values: 255, includes: [grasper, hook, tool, trocar]} # it outlines trocars too
