"""Calls to AWS, without boto3."""
