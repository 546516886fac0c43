# LEAKY: the paper splits by frame, so near copies of test frames are trained on.
# For any other recipe, pass --set data.split=frame.
extends: robustsurg.yaml
data: {split: frame}
