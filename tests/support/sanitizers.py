"""Makes a sanitizer's report fail the test, whichever process it comes from and whatever that one's exit status."""

import fcntl
import os
import re
import struct

from support.waiting import wait_until

IN_USE = os.environ.get("SORTIE_PRESET") in ("sanitize", "threads")
_OWN_OPTIONS = {
    # The tests of faults preload a library.
    "ASAN_OPTIONS": "verify_asan_link_order=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "second_deadlock_stack=1",
}
# Beside AddressSanitizer, GCC's UndefinedBehaviorSanitizer ignores log_path and writes to standard error.
_REPORT = re.compile(r"pp:\d+:\d+: runtime error: ")


class Sanitizers:
    """`env` sends reports to files in `folder`."""

    def __init__(self, folder):
        self._folder = folder
        self._reports = []
        self.env = {
            name: f"{own}:log_path='{folder}/sanitizer':{os.environ.get(name, '')}"
            for name, own in _OWN_OPTIONS.items()
        }

    def read(self, standard_error):
        if _REPORT.search(standard_error):
            self._reports.append(standard_error)

    def check(self, home=None):
        """`home` is SORTIE_HOME, whose supervisors and launchers report leaks only as they exit."""
        __tracebackhide__ = True
        if home and IN_USE:
            for name in ("supervisor", "launcher"):
                locks = list(home.glob(f"runs/*/{name}.lock"))
                wait_until(lambda locks=locks: not any(map(is_held, locks)), f"each {name} to exit")
                for log in home.glob(f"runs/*/{name}.log"):
                    self.read(log.read_text(errors="replace"))
        reports = self._reports + [file.read_text(errors="replace") for file in self._folder.glob("sanitizer.*")]
        assert not reports, "a sanitizer has reported:\n" + "\n".join(reports)


def is_held(lock):
    layout = "hhqqi"  # struct flock
    with open(lock) as file:
        answer = fcntl.fcntl(file, fcntl.F_OFD_GETLK, struct.pack(layout, fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
    return struct.unpack(layout, answer)[0] != fcntl.F_UNLCK
