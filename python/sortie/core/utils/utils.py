"""`sagemaker.core.utils.utils`, a path of version 3 of the SDK."""


class SageMakerClient:
    @classmethod
    def reset(cls) -> None:
        """Scripts call this so that new credentials count. Sortie keeps no client: each call finds them anew."""
