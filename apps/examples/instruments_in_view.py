"""When is an instrument in view? python instruments_in_view.py VIDEO"""

import sys

import numpy as np

from robustsurg_deploy import Segmenter

segmenter = Segmenter()
instruments = segmenter.description.class_ids("instrument")
for result in segmenter.stream(sys.argv[1], fps=1):
    share = np.isin(result.mask, instruments).mean()
    print(f"{result.time:.0f} s: {'instrument' if share > 0.005 else 'none'}")
