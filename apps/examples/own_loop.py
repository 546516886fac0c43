"""Track instruments in frames that OpenCV captures: python own_loop.py CAMERA_NUMBER_OR_VIDEO"""

import sys
import time

import cv2

from robustsurg_deploy import Segmenter

session = Segmenter(threads=2).session()
capture = cv2.VideoCapture(int(sys.argv[1]) if sys.argv[1].isdecimal() else sys.argv[1])
while (bgr := capture.read()[1]) is not None:
    result = session(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), time=time.monotonic())
    print(result.index, [(each.track, each.name, each.tip) for each in result.instruments])
capture.release()
