"""SageMaker Experiments: `Experiments` is a part of `SageMaker`, and `Metrics` a service of its own."""

from statistics import fmean

from beds.aws.service import Service
from beds.aws.wire import AwsError, page

_ARNS = {"Experiment": "experiment", "Trial": "experiment-trial", "TrialComponent": "experiment-trial-component"}
_MERGED = ("Parameters", "InputArtifacts", "OutputArtifacts")


class Experiments(Service):
    """`tracked[KIND]` maps names to descriptions, for the kinds Experiment, Trial and TrialComponent."""

    def __init__(self, aws):
        super().__init__(aws)
        self.tracked = {kind: {} for kind in _ARNS}

    def on_create_experiment(self, call):
        return self._track("Experiment", call)

    def on_create_trial(self, call):
        self.tracked_as("Experiment", call.params)
        return self._track("Trial", call)

    def on_create_trial_component(self, call):
        return self._track("TrialComponent", call, Parents=[], Metrics=[], **{key: {} for key in _MERGED})

    def on_describe_experiment(self, call):
        return self.tracked_as("Experiment", call.params)

    def on_describe_trial(self, call):
        return self.tracked_as("Trial", call.params)

    def on_describe_trial_component(self, call):
        return self.tracked_as("TrialComponent", call.params)

    def on_associate_trial_component(self, call):
        trial = self.tracked_as("Trial", call.params)
        parent = {key: trial[key] for key in ("TrialName", "ExperimentName")}
        self.tracked_as("TrialComponent", call.params)["Parents"].append(parent)

    def on_update_trial_component(self, call):
        component = self.tracked_as("TrialComponent", call.params)
        component |= {key: component[key] | value if key in _MERGED else value for key, value in call.params.items()}

    def on_search(self, call):
        """Only trial components, and only filters that ask for equality."""
        filters = call.params.get("SearchExpression", {}).get("Filters", [])
        found = [each for each in self.tracked["TrialComponent"].values() if all(_passes(each, one) for one in filters)]
        found, token = page(found, call.params.get("NextToken"), self.page_size)
        return {"Results": [{"TrialComponent": each} for each in found], "NextToken": token}

    def tracked_as(self, kind, params):
        if (name := params[f"{kind}Name"]) not in self.tracked[kind]:
            raise AwsError("ResourceNotFound", f"{kind} '{name}' does not exist.")
        return self.tracked[kind][name]

    def _track(self, kind, call, **empty):
        name = call.params[f"{kind}Name"]
        if name in self.tracked[kind]:
            raise AwsError("ValidationException", f"{kind} names must be unique: {name} already exists.")
        arn = {f"{kind}Arn": call.arn("sagemaker", f"{_ARNS[kind]}/{name}")}
        self.tracked[kind][name] = {"DisplayName": name} | empty | call.params | arn
        return arn


class Metrics(Service):
    """Keeps a summary of each metric in its trial component. It signs as SageMaker."""

    name = "sagemaker-metrics"
    protocol = "rest-json"

    def __init__(self, aws):
        super().__init__(aws)
        self._values = {}

    def on_batch_put_metrics(self, call):
        component = self.aws.sagemaker.tracked_as("TrialComponent", call.params)
        metrics = self._values.setdefault(component["TrialComponentName"], {})
        for reading in call.params["MetricData"]:
            metrics.setdefault(reading["MetricName"], []).append(reading["Value"])
        summary = {"Min": min, "Max": max, "Avg": fmean, "Last": lambda values: values[-1], "Count": len}
        component["Metrics"] = [
            {"MetricName": name} | {key: of(values) for key, of in summary.items()} for name, values in metrics.items()
        ]


def _passes(component, wanted):
    owner, _, field = wanted["Name"].rpartition(".")
    return any(each.get(field) == wanted["Value"] for each in (component[owner] if owner else [component]))
