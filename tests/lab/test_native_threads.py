import subprocess
import sys

# Like a native library's thread, this one is unknown to `threading`, so nothing joins it.
PROGRAM = """
import _thread, atexit, threading, time
from failsoft_lab import native_threads

native_threads.MAX_WAIT_SECONDS = 60
started, exiting = threading.Event(), threading.Event()
atexit.register(exiting.set)

def linger():
    started.set()
    exiting.wait()
    time.sleep(0.2)
    print("left the interpreter")

_thread.start_new_thread(linger, ())
started.wait()
"""


def test_the_process_outlasts_a_native_thread_that_is_still_inside_the_interpreter():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "left the interpreter\n")
