"""The ranges of a tuner's hyperparameters."""

from __future__ import annotations

import json
from typing import Any, ClassVar


class ParameterRange:
    _kind: ClassVar[str]  # As in the API's `ContinuousParameterRanges`.

    def __init__(self, min_value: float, max_value: float, scaling_type: str = "Auto") -> None:
        self.min_value = min_value
        self.max_value = max_value
        self.scaling_type = scaling_type

    def as_tuning_range(self, name: str) -> dict[str, Any]:
        ends = {"MinValue": str(self.min_value), "MaxValue": str(self.max_value)}
        return {"Name": name, **ends, "ScalingType": self.scaling_type}

    def as_json_range(self, name: str) -> dict[str, Any]:
        """For a script, whose toolkit reads each value as JSON."""
        return self.as_tuning_range(name)


class ContinuousParameter(ParameterRange):
    _kind = "Continuous"


class IntegerParameter(ParameterRange):
    _kind = "Integer"


class CategoricalParameter(ParameterRange):
    _kind = "Categorical"

    def __init__(self, values: Any) -> None:
        self.values = [str(each) for each in (values if isinstance(values, list) else [values])]

    def as_tuning_range(self, name: str) -> dict[str, Any]:
        return {"Name": name, "Values": self.values}

    def as_json_range(self, name: str) -> dict[str, Any]:
        return {"Name": name, "Values": [json.dumps(each) for each in self.values]}
