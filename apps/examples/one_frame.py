"""Paint one image: python one_frame.py FRAME OVERLAY.png"""

import sys

from robustsurg_deploy import Segmenter

result = Segmenter()(sys.argv[1])
result.plot().save(sys.argv[2])
print("familiar:", result.familiar)
