"""application.py LIBRARY: eight threads call the stand-in through a framework, with the GIL released."""

import ctypes
import sys
import threading

runtime = ctypes.CDLL(sys.argv[1])
framework = {"runtime": runtime}
source = "def item():\n    runtime.pretend_wait(2000)"
exec(compile(source, "/env/lib/site-packages/framework/tensor.py", "exec"), framework)


def step():
    for _ in range(5):
        framework["item"]()  # slow


runtime.pretend_init()
threads = [threading.Thread(target=step) for _ in range(8)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
