"""S3, in path style and in memory."""

import base64
import hashlib
import re
import time
import uuid
from dataclasses import dataclass, field
from email.utils import formatdate
from urllib.parse import quote, unquote

from beds.aws.model import InvalidRequest
from beds.aws.service import Service
from beds.aws.wire import ACCOUNT, REGION, AwsError, Reply, iso_time, xml_reply

_SMALLEST_PART = 5 << 20
_ENCRYPTION = "x-amz-server-side-encryption"
_KMS_KEY = f"{_ENCRYPTION}-aws-kms-key-id"
_KEPT_HEADERS = ("x-amz-meta-", _ENCRYPTION, "content-type")
# By what the path names, the method, and the query parameter that tells operations apart.
_OPERATIONS = {
    ("service", "GET", None): "ListBuckets",
    ("bucket", "HEAD", None): "HeadBucket",
    ("bucket", "PUT", None): "CreateBucket",
    ("bucket", "GET", "location"): "GetBucketLocation",
    ("bucket", "GET", "list-type"): "ListObjectsV2",
    ("bucket", "POST", "delete"): "DeleteObjects",
    ("object", "HEAD", None): "HeadObject",
    ("object", "GET", None): "GetObject",
    ("object", "PUT", None): "PutObject",
    ("object", "DELETE", None): "DeleteObject",
    ("object", "POST", "uploads"): "CreateMultipartUpload",
    ("object", "PUT", "uploadId"): "UploadPart",
    ("object", "POST", "uploadId"): "CompleteMultipartUpload",
    ("object", "DELETE", "uploadId"): "AbortMultipartUpload",
}
_MARKERS = ("location", "list-type", "delete", "uploads", "uploadId", "acl", "tagging", "policy", "versioning")
_COPIES = {"PutObject": "CopyObject", "UploadPart": "UploadPartCopy"}
_BODY_SHAPES = {
    "CreateBucket": "CreateBucketConfiguration",
    "DeleteObjects": "Delete",
    "CompleteMultipartUpload": "CompletedMultipartUpload",
}


@dataclass
class Object:
    body: bytes = field(repr=False)
    headers: dict = field(default_factory=dict)
    etag: str = ""
    modified: float = field(default_factory=time.time)

    def __post_init__(self):
        self.etag = self.etag or f'"{hashlib.md5(self.body).hexdigest()}"'


@dataclass
class Bucket:
    owner: str = ACCOUNT
    region: str = REGION
    objects: dict = field(default_factory=dict)
    default_key: str | None = None  # of KMS, for an object that asks for no encryption
    demanded_encryption: str | None = None  # Its policy denies an object without this header.
    object_lock: bool = False  # with a default retention
    allowed_prefix: str = ""  # The caller has no rights outside it.


@dataclass
class Upload:
    path: str
    headers: dict
    parts: dict = field(default_factory=dict)


class S3(Service):
    """`uploads` holds unfinished multipart uploads. Another account's bucket lets anyone in, like a squatter's."""

    name = "s3"
    protocol = "rest-xml"

    def __init__(self, aws):
        super().__init__(aws)
        self.buckets = {}
        self.uploads = {}
        self.page_size = 1000

    def add_bucket(self, name, owner=ACCOUNT, region=REGION, **rules):
        self.buckets[name] = Bucket(owner, region, **rules)

    def put(self, uri, body):
        """Stores text or bytes at s3://BUCKET/KEY, and makes the bucket if need be."""
        bucket, key = _split(uri.removeprefix("s3:/"))
        with self.aws.lock:
            self.buckets.setdefault(bucket, Bucket()).objects[key] = Object(
                body if isinstance(body, bytes) else body.encode()
            )

    def get(self, uri):
        return self.under(uri)[uri]

    def under(self, prefix="s3://"):
        """The content of each object whose address starts with the prefix, by address."""
        with self.aws.lock:
            everything = {
                f"s3://{name}/{key}": stored.body
                for name, bucket in self.buckets.items()
                for key, stored in bucket.objects.items()
            }
        return {uri: everything[uri] for uri in sorted(everything) if uri.startswith(prefix)}

    def operation(self, call):
        bucket, key = _split(call.path)
        marker = next((name for name in _MARKERS if name in call.query), None)
        route = ("object" if key else "bucket" if bucket else "service", call.method, marker)
        operation = _OPERATIONS.get(route, str(route))
        return _COPIES.get(operation, operation) if "x-amz-copy-source" in call.headers else operation

    def params(self, call):
        _check_digests(call)
        bucket, key = _split(call.path)
        shape = _BODY_SHAPES.get(call.operation)
        body = self.model.decode_xml(shape, call.body) if shape and call.body else {}
        return {"Bucket": bucket, "Key": key, **call.query, **body}

    def on_list_buckets(self, call):
        own = [{"Name": name} for name, bucket in self.buckets.items() if bucket.owner == ACCOUNT]
        return xml_reply("ListAllMyBucketsResult", {"Buckets": {"Bucket": own}})

    def on_head_bucket(self, call):
        return Reply(headers={"x-amz-bucket-region": self._bucket(call).region})

    def on_get_bucket_location(self, call):
        region = self._bucket(call, any_region=True).region
        return xml_reply("LocationConstraint", "" if region == "us-east-1" else region)

    def on_create_bucket(self, call):
        name = call.params["Bucket"]
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", name):
            raise InvalidRequest(f"{name} is not a valid bucket name", "InvalidBucketName")
        if call.params.get("LocationConstraint") != (None if call.region == "us-east-1" else call.region):
            raise InvalidRequest(f"wrong location for {call.region}", "IllegalLocationConstraintException")
        if name in self.buckets:
            code = "BucketAlreadyOwnedByYou" if self.buckets[name].owner == ACCOUNT else "BucketAlreadyExists"
            raise AwsError(code, "The requested bucket name is not available.", 409)
        self.add_bucket(name, region=call.region)
        return Reply(headers={"Location": f"/{name}"})

    def on_list_objects_v2(self, call):
        objects, query = self._bucket(call).objects, call.query
        entries = _listing(objects, query.get("prefix", ""), query.get("delimiter"))
        after = bytes.fromhex(query.get("continuation-token", "")).decode() or query.get("start-after", "")
        rest = [name for name in entries if name > after]
        names = rest[: min(int(query.get("max-keys", 1000)), self.page_size)]
        more = 0 < len(names) < len(rest)
        show = quote if query.get("encoding-type") == "url" else str
        listing = {
            "Name": call.params["Bucket"],
            "Prefix": show(query.get("prefix", "")),
            "EncodingType": query.get("encoding-type"),
            "KeyCount": len(names),
            "IsTruncated": more,
            "NextContinuationToken": names[-1].encode().hex() if more else None,
            "Contents": [
                {"Key": show(name), "Size": len(entries[name].body), **_version(entries[name])}
                for name in names
                if entries[name]
            ],
            "CommonPrefixes": [{"Prefix": show(name)} for name in names if not entries[name]],
        }
        return xml_reply("ListBucketResult", listing)

    def on_put_object(self, call):
        self._require_digest(call)
        return Reply(headers={"ETag": self._store(call, Object(call.body, self._new_headers(call))).etag})

    def on_get_object(self, call):
        stored = _find(self._bucket(call), call.params["Key"])
        if call.headers.get("If-Match", stored.etag) != stored.etag:
            raise _precondition_failed()
        headers = {"ETag": stored.etag, "Last-Modified": formatdate(stored.modified, usegmt=True), **stored.headers}
        if "Range" not in call.headers:
            return Reply(stored.body, headers=headers)
        start, end = _span(call.headers["Range"], len(stored.body))
        return Reply(
            stored.body[start:end], 206, headers | {"Content-Range": f"bytes {start}-{end - 1}/{len(stored.body)}"}
        )

    on_head_object = on_get_object

    def on_copy_object(self, call):
        source = self._source(call)
        headers = self._new_headers(call)
        if call.headers.get("x-amz-metadata-directive") != "REPLACE":
            headers = source.headers
        return xml_reply("CopyObjectResult", _version(self._store(call, Object(source.body, headers))))

    def on_delete_object(self, call):
        self._bucket(call).objects.pop(call.params["Key"], None)
        return Reply(status=204)

    def on_delete_objects(self, call):
        for named in call.params["Objects"]:
            self._bucket(call).objects.pop(named["Key"], None)
        return xml_reply("DeleteResult", {"Deleted": None if call.params.get("Quiet") else call.params["Objects"]})

    def on_create_multipart_upload(self, call):
        upload = uuid.uuid4().hex
        self.uploads[upload] = Upload(call.path, self._new_headers(call))
        return xml_reply("InitiateMultipartUploadResult", {**_address(call), "UploadId": upload})

    def on_upload_part(self, call):
        self._require_digest(call)
        return Reply(headers={"ETag": self._store_part(call, call.body).etag})

    def on_upload_part_copy(self, call):
        body = self._source(call).body
        start, end = _span(call.headers.get("x-amz-copy-source-range", "bytes=0-"), len(body))
        return xml_reply("CopyPartResult", _version(self._store_part(call, body[start:end])))

    def on_complete_multipart_upload(self, call):
        upload = self._upload(call)
        parts = _listed_parts(upload, call.params.get("Parts", []))
        digest = hashlib.md5(b"".join(bytes.fromhex(part.etag.strip('"')) for part in parts)).hexdigest()
        whole = Object(b"".join(part.body for part in parts), upload.headers, f'"{digest}-{len(parts)}"')
        self._store(call, whole)
        del self.uploads[call.query["uploadId"]]
        return xml_reply("CompleteMultipartUploadResult", {**_address(call), "ETag": whole.etag})

    def on_abort_multipart_upload(self, call):
        self._upload(call)
        del self.uploads[call.query["uploadId"]]
        return Reply(status=204)

    def _bucket(self, call, any_region=False):
        bucket = self._owned(call.params["Bucket"], call.headers.get("x-amz-expected-bucket-owner"))
        if bucket.region != call.region and not any_region:
            message = "The bucket must be addressed using the specified endpoint."
            raise AwsError("PermanentRedirect", message, 301, {"x-amz-bucket-region": bucket.region})
        if not (call.params["Key"] or call.query.get("prefix", "")).startswith(bucket.allowed_prefix):
            raise AwsError("AccessDenied", "Access Denied", 403)
        return bucket

    def _new_headers(self, call):
        """What an object that this call starts will have."""
        bucket, headers = self._bucket(call), _kept_headers(call)
        if bucket.demanded_encryption not in (None, headers.get(_ENCRYPTION)):
            raise AwsError("AccessDenied", "Access Denied, with an explicit deny in a resource-based policy", 403)
        if headers.get(_ENCRYPTION) == "aws:kms":
            headers.setdefault(_KMS_KEY, "alias/aws/s3")
        elif _ENCRYPTION not in headers and bucket.default_key:
            headers |= {_ENCRYPTION: "aws:kms", _KMS_KEY: bucket.default_key}
        return headers

    def _require_digest(self, call):
        digests = [name for name in call.headers if name.lower().startswith(("content-md5", "x-amz-checksum-"))]
        if self._bucket(call).object_lock and not digests:
            raise AwsError("InvalidRequest", "Content-MD5 OR x-amz-checksum- HTTP header is required with Object Lock")

    def _owned(self, name, expected_owner):
        if name not in self.buckets:
            raise AwsError("NoSuchBucket", "The specified bucket does not exist", 404)
        if expected_owner not in (None, self.buckets[name].owner):
            raise AwsError("AccessDenied", "Access Denied", 403)
        return self.buckets[name]

    def _source(self, call):
        bucket, key = _split("/" + unquote(call.headers["x-amz-copy-source"]).removeprefix("/"))
        return _find(self._owned(bucket, call.headers.get("x-amz-source-expected-bucket-owner")), key)

    def _store(self, call, stored):
        objects = self._bucket(call).objects
        if call.headers.get("If-None-Match") == "*" and call.params["Key"] in objects:
            raise _precondition_failed()
        objects[call.params["Key"]] = stored
        return stored

    def _upload(self, call):
        self._bucket(call)
        upload = self.uploads.get(call.query["uploadId"])
        if not upload or upload.path != call.path:
            raise AwsError("NoSuchUpload", "The specified upload does not exist.", 404)
        return upload

    def _store_part(self, call, body):
        number = int(call.query["partNumber"])
        if not 1 <= number <= 10000:
            raise InvalidRequest("Part number must be between 1 and 10000", "InvalidArgument")
        part = self._upload(call).parts[number] = Object(body)
        return part


def _split(path):
    bucket, _, key = path[1:].partition("/")
    return bucket, key


def _address(call):
    return {"Bucket": call.params["Bucket"], "Key": call.params["Key"]}


def _version(stored):
    return {"ETag": stored.etag, "LastModified": iso_time(stored.modified)}


def _find(bucket, key):
    if key not in bucket.objects:
        raise AwsError("NoSuchKey", "The specified key does not exist.", 404)
    return bucket.objects[key]


def _precondition_failed():
    return AwsError("PreconditionFailed", "At least one of the pre-conditions you specified did not hold", 412)


def _kept_headers(call):
    return {name.lower(): value for name, value in call.headers.items() if name.lower().startswith(_KEPT_HEADERS)}


def _check_digests(call):
    declared = call.headers.get("x-amz-content-sha256", "")
    if re.fullmatch("[0-9a-f]{64}", declared) and declared != hashlib.sha256(call.body).hexdigest():
        raise InvalidRequest("the body differs from its SHA-256", "XAmzContentSHA256Mismatch")
    if (md5 := call.headers.get("Content-MD5")) and base64.b64decode(md5) != hashlib.md5(call.body).digest():
        raise InvalidRequest("the body differs from its MD5", "BadDigest")


def _listing(objects, prefix, delimiter):
    """Name to object, in order. A common prefix maps to None."""
    entries = {}
    for key in sorted(key for key in objects if key.startswith(prefix)):
        if delimiter and (cut := key.find(delimiter, len(prefix))) >= 0:
            entries[key[: cut + len(delimiter)]] = None
        else:
            entries[key] = objects[key]
    return entries


def _span(header, size):
    first, last = header.removeprefix("bytes=").split("-")
    start = int(first) if first else max(size - int(last), 0)
    end = min(int(last) + 1, size) if first and last else size
    if start >= end:
        raise AwsError("InvalidRange", "The requested range is not satisfiable", 416)
    return start, end


def _listed_parts(upload, listed):
    numbers = [part["PartNumber"] for part in listed]
    if not numbers or numbers != sorted(set(numbers)):
        raise InvalidRequest("the list of parts is empty or not in ascending order", "InvalidPartOrder")
    parts = [upload.parts.get(number) for number in numbers]
    if any(
        not part or part.etag.strip('"') != named["ETag"].strip('"') for part, named in zip(parts, listed, strict=True)
    ):
        raise InvalidRequest("a listed part was not uploaded, or has another ETag", "InvalidPart")
    if any(len(part.body) < _SMALLEST_PART for part in parts[:-1]):
        raise InvalidRequest("a part other than the last is under 5 MiB", "EntityTooSmall")
    return parts
