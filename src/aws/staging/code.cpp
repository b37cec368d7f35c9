#include "aws/staging/upload.hpp"
#include "core/base/cache.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/parallel.hpp"
#include "core/bundle/archive.hpp"

namespace sortie::staging {
namespace {

constexpr std::string_view digest_metadata = "sortie-digest";

/// True when S3 refused only this request, so that a plain upload may still work.
bool is_refusal(const aws::CallError& error) {
  return error.denied() || error.failure().kind == aws::Failure::Kind::refused;
}

std::optional<aws::Object> object_holding(aws::S3& s3, const aws::S3Uri& uri, const std::string& digest) {
  try {
    auto object = s3.head(uri);
    if (object && aws::header(object->metadata, digest_metadata) == digest) return object;
  } catch (const aws::CallError& error) {
    if (!is_refusal(error)) throw;
  }
  return std::nullopt;
}

bool copied(aws::S3& s3, const aws::S3Uri& from, const aws::S3Uri& to, const std::string& digest,
            const aws::PutOptions& options) {
  const auto source = object_holding(s3, from, digest);
  if (!source) return false;
  try {
    s3.copy(from, *source, to, options);
    return true;
  } catch (const aws::CallError& error) {
    if (!is_refusal(error)) throw;
    return false;
  }
}

/// A file in the cache that says where in a bucket some code last went. It is only a hint: S3 is asked before it is
/// trusted, and a cache that cannot be used costs an upload and no more.
class LastPlace {
 public:
  LastPlace(const std::string& bucket, const std::string& digest)
      : path_(cache_folder(Cache::s3) / digest_of(bucket + "/" + digest)) {}

  [[nodiscard]] std::optional<aws::S3Uri> read() const {
    std::optional<aws::S3Uri> uri;
    if_possible([&] { uri = aws::S3Uri::parse(read_file_if_present(path_).value_or("")); });
    return uri;
  }

  void write(const aws::S3Uri& uri) const {
    if_possible([&] { write_file(path_, uri.text()); });
  }

  /// Lifecycle rules count in days, so the jobs of a sweep need not each write it.
  [[nodiscard]] bool is_recent() const {
    std::error_code absent;
    const auto written = fs::last_write_time(path_, absent);
    return !absent && fs::file_time_type::clock::now() - written < std::chrono::minutes(1);
  }

  /// Until this object goes.
  void lock() {
    if_possible([&] {
      make_cache_folder(Cache::s3);
      lock_ = FileLock::acquire(path_.string() + ".lock");
    });
  }

 private:
  static void if_possible(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
    }
  }

  fs::path path_;
  std::optional<FileLock> lock_;
};

}  // namespace

Placed put_bundle(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& destination,
                  const aws::PutOptions& options) {
  if (object_holding(s3, destination, manifest.digest)) return Placed::already_there;
  auto labelled = options;
  labelled.metadata.emplace_back(digest_metadata, manifest.digest);

  LastPlace last(destination.bucket, manifest.digest);
  const auto copied_from = [&](const std::optional<aws::S3Uri>& source) {
    if (!source || *source == destination || !copied(s3, *source, destination, manifest.digest, labelled)) return false;
    // The newest copy is the last that a lifecycle rule removes.
    if (!last.is_recent()) last.write(destination);
    return true;
  };
  const auto before_waiting = last.read();
  if (copied_from(before_waiting)) return Placed::copied;
  last.lock();
  if (const auto since = last.read(); since != before_waiting && copied_from(since)) return Placed::copied;

  s3.upload(
      destination, [&](const aws::Sink& sink) { bundle::send(manifest, sink, s3.session().progress()); }, labelled,
      manifest.bytes);
  last.write(destination);
  return Placed::uploaded;
}

aws::S3Uri beside(const aws::S3Uri& neighbour, std::string_view name) {
  return aws::S3Uri{.bucket = neighbour.bucket, .key = neighbour.key.substr(0, neighbour.key.rfind('/') + 1)} / name;
}

void put_beside(aws::S3& s3, const aws::S3Uri& neighbour, const Named<std::string>& files,
                const aws::PutOptions& options) {
  constexpr std::size_t at_once = 8;
  parallel_for(
      files.size(), [&](std::size_t i) { s3.put(beside(neighbour, files[i].first), files[i].second, options); },
      at_once);
}

}  // namespace sortie::staging
