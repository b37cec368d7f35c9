"""`sagemaker.s3_utils`, where the SDK defines these names."""

from sortie.s3 import parse_s3_url, s3_path_join

__all__ = ["parse_s3_url", "s3_path_join"]
