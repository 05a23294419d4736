import json
import sys

from verify import verify

seen = set()


def first_use(nonce):
    return nonce not in seen and not seen.add(nonce)


cases = json.load(sys.stdin.buffer)
print(json.dumps([verify(c["Secret"], c["Connector"], c["Headers"].get, c["Body"].encode(), first_use) for c in cases]))
