"""Service Quotas, for SageMaker."""

import zlib

from beds.aws.service import Service
from beds.aws.wire import AwsError, page


class Quotas(Service):
    """`applied` and `defaults` map a name, such as "ml.g5.xlarge for training job usage", to its value.

    CreateTrainingJob enforces them. An instance type with no quota here has no limit.
    """

    name = "service-quotas"
    target = "ServiceQuotasV20190624"

    def __init__(self, aws):
        super().__init__(aws)
        self.applied = {}
        self.defaults = {}
        self.page_size = 100

    def limit(self, name):
        return (self.defaults | self.applied).get(name)

    def on_list_service_quotas(self, call):
        return self._list(call, self.applied)

    def on_list_aws_default_service_quotas(self, call):
        return self._list(call, self.defaults)

    def on_get_service_quota(self, call):
        for quota in _described(call, self.applied):
            if quota["QuotaCode"] == call.params["QuotaCode"]:
                return {"Quota": quota}
        raise AwsError("NoSuchResourceException", "The specified quota does not exist.")

    def _list(self, call, values):
        size = min(call.params.get("MaxResults", 100), self.page_size)
        quotas, token = page(_described(call, values), call.params.get("NextToken"), size)
        return {"Quotas": quotas, "NextToken": token}


def _described(call, values):
    if call.params["ServiceCode"] != "sagemaker":
        raise AwsError("NoSuchResourceException", "The specified service does not exist.")
    return [
        {
            "ServiceCode": "sagemaker",
            "QuotaName": name,
            "QuotaCode": f"L-{zlib.crc32(name.encode()):08X}",
            "Value": float(value),
        }
        for name, value in values.items()
    ]
