"""Paint one image: python one_frame.py FRAME OVERLAY.png"""

import sys

import numpy as np
from PIL import Image

from robustsurg_deploy import Overlay, Segmenter

segmenter = Segmenter()
result = segmenter(np.asarray(Image.open(sys.argv[1]).convert("RGB")))
Image.fromarray(Overlay(segmenter.description)(result)).save(sys.argv[2])
print("familiar:", result.familiar)
