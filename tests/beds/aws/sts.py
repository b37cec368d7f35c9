"""STS: who the caller is, and temporary keys."""

import time

from beds.aws.service import Service
from beds.aws.wire import ACCOUNT, iso_time


class Sts(Service):
    """`sessions` maps each temporary access key to its ARN. `lifetime` overrides their stated life in seconds."""

    name = "sts"
    protocol = "query"

    def __init__(self, aws):
        super().__init__(aws)
        self.sessions = {}
        self.lifetime = None

    def on_get_caller_identity(self, call):
        arn = self.sessions.get(call.access_key, call.arn("iam", "user/tester"))
        return {"Account": ACCOUNT, "Arn": arn, "UserId": "AIDATESTER"}

    def on_assume_role(self, call):
        role, session = call.params["RoleArn"].rpartition("/")[2], call.params["RoleSessionName"]
        key = f"temporarykey{len(self.sessions) + 1}"
        self.sessions[key] = call.arn("sts", f"assumed-role/{role}/{session}")
        expiry = iso_time(time.time() + (self.lifetime or call.params.get("DurationSeconds", 3600)))
        return {
            "Credentials": {
                "AccessKeyId": key,
                "SecretAccessKey": "made-up",
                "SessionToken": "made-up",
                "Expiration": expiry,
            },
            "AssumedRoleUser": {"Arn": self.sessions[key], "AssumedRoleId": f"AROATESTER:{session}"},
        }
