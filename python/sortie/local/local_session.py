"""The SDK's local mode."""

from __future__ import annotations

from sortie.session import Session


class LocalSession(Session):
    """It is the instance type, `local` or `local_gpu`, that runs a job in containers here. `config` has no effect."""

    def __init__(
        self,
        boto_session: object = None,
        default_bucket: str | None = None,
        *,
        disable_local_code: bool = False,
        default_bucket_prefix: str | None = None,
    ) -> None:
        super().__init__(boto_session, default_bucket=default_bucket, default_bucket_prefix=default_bucket_prefix)
        self.config = {"local": {"local_code": not disable_local_code}}
