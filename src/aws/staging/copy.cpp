#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "aws/staging/upload.hpp"
#include "core/base/parallel.hpp"

namespace sortie::staging {
namespace {

constexpr std::size_t copies_at_once = 8;

std::vector<aws::Object> objects_below(aws::S3& s3, const aws::S3Uri& folder) {
  try {
    return s3.list(folder);
  } catch (const aws::CallError& error) {
    if (!error.is("NoSuchBucket")) throw;
    return {};
  }
}

/// S3's console makes such an object for each new folder.
bool is_folder_marker(const aws::Object& object) { return object.key.ends_with('/') && object.bytes == 0; }

/// Metadata that marks an untouched copy, since its ETag may differ from the original's. Overwriting removes the mark.
std::pair<std::string, std::string> mark_of_copy(const aws::Object& original) {
  std::string etag = original.etag;
  std::erase(etag, '"');
  return {"sortie-copy-of", etag};
}

void copy_objects(aws::S3& s3, const std::vector<aws::Object>& objects, const aws::S3Uri& from, const aws::S3Uri& to,
                  const aws::PutOptions& options) {
  const auto copy_one = [&](std::size_t index) {
    const aws::Object& object = objects[index];
    aws::PutOptions marked = options;
    marked.metadata.push_back(mark_of_copy(object));
    s3.copy({from.bucket, object.key}, object, {to.bucket, to.key + object.key.substr(from.key.size())}, marked);
  };
  parallel_for(objects.size(), copy_one, copies_at_once);
}

/// Ignores copies left by an earlier launch that failed.
bool holds_other_objects(aws::S3& s3, const std::vector<aws::Object>& originals, const aws::S3Uri& from,
                         const aws::S3Uri& to) {
  return std::ranges::any_of(objects_below(s3, to), [&](const aws::Object& object) {
    if (is_folder_marker(object)) return false;
    const auto original = std::ranges::find(originals, from.key + object.key.substr(to.key.size()), &aws::Object::key);
    if (original == originals.end()) return true;
    const auto copy = s3.head({to.bucket, object.key});
    return copy && !std::ranges::contains(copy->metadata, mark_of_copy(*original));
  });
}

}  // namespace

void copy_checkpoints(aws::S3& s3, const aws::S3Uri& from, const aws::S3Uri& to, bool may_be_empty,
                      const aws::PutOptions& options) {
  const aws::S3Uri source = from / "";
  const aws::S3Uri target = to / "";
  const auto objects = objects_below(s3, source);
  if (std::ranges::all_of(objects, is_folder_marker)) {
    const auto lack = "there are no checkpoints at " + source.text();
    if (may_be_empty) return s3.session().progress().say(lack + ", so that job starts from nothing");
    throw input_error("rerun.no-checkpoints", lack, "leave --continue out to start from nothing");
  }
  if (source == target) return;
  const bool is_inside = target.text().starts_with(source.text());
  if (is_inside || holds_other_objects(s3, objects, source, target)) {
    throw input_error("rerun.checkpoints-in-the-way",
                      fmt::format("the checkpoints at {} cannot be copied to {}, which {}", source.text(),
                                  target.text(), is_inside ? "lies among them" : "holds others"),
                      "name an empty place for the new job's checkpoints, or leave --continue out");
  }
  s3.session().progress().say(
      fmt::format("copying {} from {}", counted(objects.size(), "checkpoint file"), source.text()));
  copy_objects(s3, objects, source, target, options);
}

}  // namespace sortie::staging
