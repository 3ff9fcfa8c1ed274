import sys
import time

from .search import try_seed

first, end, failures = int(sys.argv[1]), time.monotonic() + float(sys.argv[2]), 0
seed = first
while time.monotonic() < end:
    if report := try_seed(seed):
        failures += 1
        print(report, flush=True)
    seed += 1
print(f"{failures} of {seed - first} graphs failed")
sys.exit(failures > 0)
