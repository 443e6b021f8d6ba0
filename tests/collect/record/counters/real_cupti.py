"""For the tests that load the real libcupti."""

import os
import sys
import unittest

from recording import BUILD, SKIPPED

COUNTING = BUILD / "tests/collect/record/counters"


def main():
    if not (COUNTING / "libcupti.so.13").exists():
        print("skipped: needs CUPTI 12.6 Update 2 or later")
        sys.exit(SKIPPED)
    if (COUNTING / "libshallow_dlopen.so").exists():
        os.environ["LD_PRELOAD"] = str(COUNTING / "libshallow_dlopen.so")
        # The leak checker can crash on the thread-local storage of libraries opened at run time.
        options = ":verify_asan_link_order=0:intercept_tls_get_addr=0"
        os.environ["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + options
    unittest.main()
