# No real file of this set was tried.
extends: robustsurg.yaml
licence: not stated
data: {classes: endouda_polyp}
