#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aws/s3_uri.hpp"
#include "aws/session.hpp"

namespace sortie::aws {

struct PutOptions {
  /// `aws:kms` or `AES256`. Empty leaves it to the bucket, and then tries each if the bucket's policy denies that.
  std::string encryption;
  std::string kms_key;          ///< implies `aws:kms`
  Named<std::string> metadata;  ///< lower-case names, ASCII values
  /// If-None-Match: an existing object stays, and the CallError has the status 412.
  bool only_if_absent = false;
};

struct Object {
  std::string key;
  std::uint64_t bytes = 0;
  std::string etag;
  Named<std::string> metadata;  ///< from `head` only
};

using Sink = std::function<void(std::string_view)>;

/// S3 through a session. Any thread may call it. It finds a bucket's region by itself and remembers it.
class S3 {
 public:
  explicit S3(Session& session) : session_(session) {}
  [[nodiscard]] Session& session() const { return session_; }

  /// From now on S3 denies each call on the bucket unless that account owns it.
  void expect_owner(const std::string& bucket, const std::string& account);
  /// The bucket's region; empty when there is no such bucket.
  std::optional<std::string> head_bucket(const std::string& bucket);
  /// In the session's region.
  void create_bucket(const std::string& bucket);

  /// Empty when there is no such object. To a role that may not list the bucket, S3 says "denied" instead.
  std::optional<Object> head(const S3Uri& uri);
  /// One request. For anything large, see `upload`.
  void put(const S3Uri& uri, std::string_view bytes, const PutOptions& options = {});
  /// Stores all that `produce` writes to its sink, in bounded memory: one PUT when it is small, else parts in parallel.
  /// If anything fails, `produce` too, nothing is left in S3. `expected_bytes` sizes the parts of a very large object.
  void upload(const S3Uri& uri, const std::function<void(const Sink&)>& produce, const PutOptions& options = {},
              std::uint64_t expected_bytes = 0);
  /// Inside S3, at any size. `source` is what `head` said of `from`; if it has changed since, the status is 412.
  /// The copy has the metadata of `options`, not the source's.
  void copy(const S3Uri& from, const Object& source, const S3Uri& to, const PutOptions& options = {});
  /// Gives each byte to `sink` once, in order, resuming a broken transfer where it stopped.
  void get(const S3Uri& uri, const Sink& sink);
  /// A small object.
  std::string read(const S3Uri& uri);
  /// The objects whose keys start with the prefix, in order, up to `most`.
  std::vector<Object> list(const S3Uri& prefix, std::size_t most = SIZE_MAX);
  /// A missing object is fine.
  void remove(const S3Uri& uri);

  /// Any call on a bucket: it sets the owner and the region.
  HttpReply send(Request request, CallOptions options = {});
  /// The same for a request that starts an object: it adds the encryption and the metadata.
  HttpReply start_object(const Request& request, const PutOptions& options, const CallOptions& how = {});

 private:
  struct Bucket {
    std::string region;
    std::string owner;
    std::string encryption;  ///< the one that its policy has been found to demand
  };
  Bucket known(const std::string& bucket);

  Session& session_;
  std::mutex mutex_;
  std::map<std::string, Bucket> buckets_;
};

}  // namespace sortie::aws
