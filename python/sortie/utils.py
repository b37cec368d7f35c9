"""The SDK's helpers for names, under the SDK's name for the module."""

import os
import re
import time
from datetime import datetime, timezone


def sagemaker_timestamp() -> str:
    """To the millisecond, in UTC."""
    return datetime.now(timezone.utc).strftime("%Y-%m-%d-%H-%M-%S-%f")[:-3]


def sagemaker_short_timestamp() -> str:
    return time.strftime("%y%m%d-%H%M")


def name_from_base(base: str, max_length: int = 63, short: bool = False) -> str:
    return _ending_in(base, sagemaker_short_timestamp() if short else sagemaker_timestamp(), max_length)


def unique_name_from_base(base: str, max_length: int = 63) -> str:
    return _ending_in(base, f"{int(time.time())}-{os.urandom(2).hex()}", max_length)


def _ending_in(base: str, suffix: str, max_length: int) -> str:
    return f"{base[: max_length - len(suffix) - 1]}-{suffix}"


def base_from_name(name: str) -> str:
    """Without the time that `name_from_base` has added."""
    return re.sub(r"-(\d{4}(-\d\d){5}-\d{3}|\d{6}-\d{4})$", "", name)


def base_name_from_image(image: str) -> str:
    return re.split("[:@]", image.rpartition("/")[2])[0]
