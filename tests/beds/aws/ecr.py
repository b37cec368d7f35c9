"""ECR: repositories, image look-up and a login token."""

import base64
import hashlib
import time

from beds.aws.service import Service
from beds.aws.wire import ACCOUNT, AwsError, page


class Ecr(Service):
    """`repositories` maps a name to its tags and their digests.

    After `aws.use_docker`, addresses point at the bed's registry and what is pushed there counts too. That registry
    takes any password and lasts the whole session, so give each test a repository of its own.
    """

    name = "ecr"
    target = "AmazonEC2ContainerRegistry_V20150921"
    password = "made-up-registry-password"

    def __init__(self, aws):
        super().__init__(aws)
        self.repositories = {}
        self.docker = None

    def add_image(self, repository, tag):
        """Returns its digest."""
        digest = "sha256:" + hashlib.sha256(f"{repository}:{tag}".encode()).hexdigest()
        self.repositories.setdefault(repository, {})[tag] = digest
        return digest

    def on_get_authorization_token(self, call):
        data = {
            "authorizationToken": base64.b64encode(f"AWS:{self.password}".encode()).decode(),
            "proxyEndpoint": f"https://{self._host(call)}",
            "expiresAt": time.time() + 12 * 3600,
        }
        return {"authorizationData": [data]}

    def on_create_repository(self, call):
        name = call.params["repositoryName"]
        if name in self.repositories:
            raise AwsError("RepositoryAlreadyExistsException", f"The repository with name '{name}' already exists")
        self.repositories[name] = {}
        return {"repository": self._repository(call, name)}

    def on_describe_repositories(self, call):
        names = call.params.get("repositoryNames", self.repositories)
        return {"repositories": [self._repository(call, name) for name in names]}

    def on_describe_images(self, call):
        name = self._repository(call, call.params["repositoryName"])["repositoryName"]
        tags = dict(self.repositories[name])
        if self.docker:
            tags.update({tag: self.docker.pushed_digest(name, tag) for tag in self.docker.pushed_tags(name)})
        wanted = [self._digest(name, tags, image) for image in call.params.get("imageIds", ())]
        digests = list(dict.fromkeys(wanted or tags.values()))
        digests, token = page(digests, call.params.get("nextToken"), call.params.get("maxResults", 100))
        details = [
            {
                "registryId": ACCOUNT,
                "repositoryName": name,
                "imageDigest": digest,
                "imageTags": [tag for tag in tags if tags[tag] == digest],
            }
            for digest in digests
        ]
        return {"imageDetails": details, "nextToken": token}

    def _digest(self, repository, tags, image):
        digest = image.get("imageDigest") or tags.get(image.get("imageTag"))
        if digest and (digest in tags.values() or (self.docker and self.docker.pushed_digest(repository, digest))):
            return digest
        raise AwsError(
            "ImageNotFoundException", f"The image {image} does not exist within the repository '{repository}'"
        )

    def _host(self, call):
        return self.docker.registry if self.docker else f"{ACCOUNT}.dkr.ecr.{call.region}.amazonaws.com"

    def _repository(self, call, name):
        if name not in self.repositories:
            raise AwsError("RepositoryNotFoundException", f"The repository with name '{name}' does not exist")
        return {
            "registryId": ACCOUNT,
            "repositoryName": name,
            "repositoryArn": call.arn("ecr", f"repository/{name}"),
            "repositoryUri": f"{self._host(call)}/{name}",
        }
