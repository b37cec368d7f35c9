"""IAM: roles by name."""

import json
from urllib.parse import quote

from beds.aws.service import Service
from beds.aws.wire import AwsError, iso_time


class Iam(Service):
    """Holds `aws.role` from the start."""

    name = "iam"
    protocol = "query"

    def __init__(self, aws):
        super().__init__(aws)
        self.roles = {}
        self.add_role(aws.role.rpartition("/")[2])

    def add_role(self, name, path="/", trusts="sagemaker.amazonaws.com"):
        self.roles[name] = (path, trusts)

    def on_get_role(self, call):
        name = call.params["RoleName"]
        if name not in self.roles:
            raise AwsError("NoSuchEntity", f"The role with name {name} cannot be found.", 404)
        path, trusts = self.roles[name]
        statement = {"Effect": "Allow", "Principal": {"Service": trusts}, "Action": "sts:AssumeRole"}
        role = {
            "Path": path,
            "RoleName": name,
            "RoleId": "AROATESTERTESTERTESTER",
            "Arn": call.arn("iam", f"role{path}{name}"),
            "CreateDate": iso_time(0),
            "AssumeRolePolicyDocument": quote(json.dumps({"Version": "2012-10-17", "Statement": [statement]})),
        }
        return {"Role": role}
