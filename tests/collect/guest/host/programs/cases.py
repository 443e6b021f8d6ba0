"""cases.py LIBRARY CASE...: Python programs to be sampled. LIBRARY is made of cases.c."""

import ctypes
import gc
import os
import sys
import threading
import time

native = ctypes.CDLL(sys.argv[1])
SECONDS = float(os.environ.get("STRESS_SECONDS", "0.3"))


def run_threads(*targets):
    threads = [threading.Thread(target=target) for target in targets]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def hangs():
    native.hangs()  # hangs


def reads_at_once():
    native.reads_at_once()  # reads
    native.sleeps()


def drains_a_pipe():
    native.drains_a_pipe()  # drains


def alternates():
    """On the sampler's own core, which it is slow to give up."""
    core = {min(os.sched_getaffinity(0))}
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), core)
    slept = 0
    for _ in range(400):
        until = time.thread_time() + 0.001
        while time.thread_time() < until:
            pass
        slept -= time.monotonic()
        time.sleep(0.001)
        slept += time.monotonic()
    print(slept)


def nests(depth=200):
    return nests(depth - 1) if depth else native.pretend_wait(0) + native.sleeps()


def scribbles():
    native.sleeps_with_damage(ctypes.py_object(scribbles.__code__))  # scribbles


def backward():
    """As PyTorch does it: the caller waits while a thread with a known name and no Python frames works."""
    source = "def _engine_run_backward(work):\n    work()"
    torch = {}
    exec(compile(source, "/env/lib/site-packages/torch/autograd/graph.py", "exec"), torch)
    torch["_engine_run_backward"](native.runs_backward)  # backward


# Each function of the maze calls only the next of its own family, and from one line, so a stack that mixes
# two moments shows.
def make_maze(family):
    source = "".join(
        f"def {family}{depth}():\n    for _ in range(2): {family}{depth + 1}()\n" for depth in range(6)
    )
    source += f"def {family}6():\n    return sum({family}7())\ndef {family}7():\n    yield from range(3)\n"
    names = {}
    exec(compile(source, f"maze_{family}.py", "exec"), names)
    return names[f"{family}0"]


def wander(until):
    first, second = make_maze("a"), make_maze("b")
    while time.monotonic() < until:
        first()  # a
        second()  # b
        make_maze("c")()  # c


def maze():
    wander(time.monotonic() + SECONDS)


def recompiles():
    """Code is freed at once, and other code takes its place."""
    until, turns = time.monotonic() + 2 * SECONDS, 0
    while time.monotonic() < until:
        turns += 1
        first = make_maze("abcdefg"[turns % 7])
        for _ in range(5):
            first()
        first.__globals__.clear()


def stress():
    """64 threads work, wait and call CUDA, while others come and go, and the process forks and collects."""
    gc.set_threshold(100)
    until = time.monotonic() + SECONDS
    wrong = []

    def repeat(work):
        def loop():
            native.pretend_wait(0)
            wrong.append(work())
            while time.monotonic() < until:
                wrong.append(work())

        return loop

    def fork():
        child = os.fork()
        if not child:
            os._exit(make_maze("c")() or native.waits_and_works(1))
        return os.waitpid(child, 0)[1]

    def come_and_go():
        run_threads(*[lambda: native.pretend_wait(100)] * 4)

    def mixed():
        return make_maze("c")() or native.pretend_wait(1000) or time.sleep(0.02)

    waiters = [repeat(lambda: native.waits_and_works(20))] * 4
    run_threads(*waiters, *[repeat(mixed)] * 60, repeat(fork), repeat(come_and_go), lambda: wander(until))
    if any(wrong):
        sys.exit(f"{sum(map(bool, wrong))} of {len(wrong)} went wrong")

    def outlive():
        """Its frame is freed as Python ends. 3.10 may crash by itself if a thread then wants the GIL."""
        native.pretend_wait(0)
        native.waits_and_works(1 << 30)

    for _ in range(2):
        threading.Thread(target=outlive, daemon=True).start()
    time.sleep(0.05)


native.pretend_init()
for case in sys.argv[2:]:
    native.pretend_wait(0)
    globals()[case]()
native.pretend_wait(0)
