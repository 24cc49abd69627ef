import json
import sys
from urllib.request import urlopen

with open(sys.argv[2], "rb") as photo:
    print(json.load(urlopen(sys.argv[1] + "/detect", photo.read()))["detections"])
