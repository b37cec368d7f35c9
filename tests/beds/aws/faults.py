"""Ways in which a call goes wrong."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from beds.aws.clients import ACCESS_KEY
from beds.aws.wire import AwsError

# By protocol: the code and status that its services use.
_THROTTLED = {
    "json": ("ThrottlingException", 400),
    "rest-json": ("TooManyRequestsException", 429),
    "query": ("Throttling", 400),
    "rest-xml": ("SlowDown", 503),
}
_DENIED = {
    "json": ("AccessDeniedException", 400),
    "rest-json": ("AccessDeniedException", 403),
    "query": ("AccessDenied", 403),
    "rest-xml": ("AccessDenied", 403),
}
_EXPIRED = {
    "json": ("ExpiredTokenException", 400),
    "rest-json": ("ExpiredTokenException", 403),
    "query": ("ExpiredToken", 403),
    "rest-xml": ("ExpiredToken", 400),
}


class Dropped(Exception):
    """The connection closes with no reply."""


@dataclass
class _Fault:
    operation: str
    act: Callable
    times: int | None
    after: int


class Faults:
    """`operation` is a name such as "PutObject", or a glob such as "*". A fault lets `after` matching calls pass, then
    strikes `times` of them; None means all. When several match, the one added first strikes.
    """

    def __init__(self):
        self.lock = threading.RLock()
        self._faults = []
        self._expired_keys = set()
        self._released = threading.Event()

    def throttle(self, operation, times=1, after=0):
        self._refuse(operation, _THROTTLED, "Rate exceeded", times, after)

    def limit_rate(self, operation, per_second):
        """Throttles as a token bucket does that holds one second's calls."""
        tokens, filled = per_second, time.monotonic()

        def act(call, protocol, perform):
            nonlocal tokens, filled
            with self.lock:
                now = time.monotonic()
                tokens, filled = min(per_second, tokens + (now - filled) * per_second), now
                if tokens < 1:
                    raise _error(_THROTTLED, protocol, "Rate exceeded")
                tokens -= 1
            return perform()

        self._add(operation, act, None, 0)

    def deny(self, operation, times=None, after=0):
        self._refuse(
            operation, _DENIED, "User is not authorized to perform: {call.service}:{call.operation}", times, after
        )

    def fail(self, operation, code, message="", status=400, times=None, after=0):
        """Any error. S3's copy and complete calls can give one with `status=200`."""

        def act(call, protocol, perform):
            raise AwsError(code, message, status)

        self._add(operation, act, times, after)

    def drop_request(self, operation, times=1, after=0):
        """Closes the connection without performing the call."""
        self._add(operation, _drop, times, after)

    def drop_reply(self, operation, times=1, after=0):
        """Performs the call, then closes the connection."""
        self._add(operation, lambda call, protocol, perform: _drop(perform()), times, after)

    def hang(self, operation, times=None, after=0, performed=False):
        """Says nothing until `clear_faults`, then closes the connection. `performed` lets the call take effect."""
        released = self._released

        def act(call, protocol, perform):
            if performed:
                perform()
            _drop(released.wait())

        self._add(operation, act, times, after)

    def before(self, operation, function, times=1, after=0):
        """Calls `function(call)`, then performs the call: the way to lose a race on purpose."""

        def act(call, protocol, perform):
            function(call)
            return perform()

        self._add(operation, act, times, after)

    def expire_keys(self, access_key=None):
        """Refuses one access key from now on, by default the one in `env`. Any other still works."""
        self._expired_keys.add(access_key or ACCESS_KEY)

    def clear_faults(self):
        with self.lock:
            self._faults.clear()
            self._expired_keys.clear()
            self._released.set()
            self._released = threading.Event()

    def _add(self, operation, act, times, after):
        with self.lock:
            self._faults.append(_Fault(operation, act, times, after))

    def _refuse(self, operation, errors, message, times, after):
        def act(call, protocol, perform):
            raise _error(errors, protocol, message.format(call=call))

        self._add(operation, act, times, after)

    def _fate(self, call):
        """What becomes of a call: a function of the call, its protocol, and a way to perform it."""
        if call.access_key in self._expired_keys:
            return _refuse_expired
        for fault in self._faults:
            if fault.times == 0 or not fnmatchcase(call.operation, fault.operation):
                continue
            if fault.after:
                fault.after -= 1
                continue
            if fault.times:
                fault.times -= 1
            return fault.act
        return lambda call, protocol, perform: perform()


def _refuse_expired(call, protocol, perform):
    raise _error(_EXPIRED, protocol, "The security token included in the request is expired")


def _error(errors, protocol, message):
    code, status = errors[protocol]
    return AwsError(code, message, status)


def _drop(*_):
    raise Dropped
