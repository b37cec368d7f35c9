#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <future>
#include <sstream>
#include <utility>

#include "aws/protocols.hpp"
#include "aws/s3.hpp"
#include "core/base/encoding.hpp"
#include "core/base/parallel.hpp"

namespace sortie::aws {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::uint64_t smallest_part = 8 * mebibyte;
constexpr std::uint64_t largest_single_copy = 5'000'000'000;
constexpr std::uint64_t smallest_copied_part = 512 * mebibyte;
constexpr std::size_t parts_in_flight = 4;
constexpr std::uint64_t most_parts = 10'000;
// S3 may work for minutes on these before it says anything.
constexpr Seconds assembling_time(300);

/// An upload that is aborted unless it is completed, since S3 bills for parts that are left.
class Multipart {
 public:
  Multipart(S3& s3, S3Uri uri, const PutOptions& options) : s3_(s3), uri_(std::move(uri)), options_(options) {
    const auto request = s3_request("CreateMultipartUpload", "POST", uri_, {{"uploads", ""}});
    id_ = xml_answer(request, s3_.start_object(request, options)).document_element().child_value("UploadId");
  }
  Multipart(const Multipart&) = delete;
  Multipart& operator=(const Multipart&) = delete;

  ~Multipart() {
    if (id_.empty()) return;
    try {
      s3_.send(s3_request("AbortMultipartUpload", "DELETE", uri_, {{"uploadId", id_}}),
               {.timeout = Seconds(5), .attempts = 2, .despite_interrupt = true});
    } catch (const std::exception& error) {
      s3_.session().progress().say(std::string("parts of an upload may be left in S3: ") + error.what());
    }
  }

  [[nodiscard]] Request part(std::string operation, std::size_t number) const {
    return s3_request(std::move(operation), "PUT", uri_, {{"partNumber", std::to_string(number)}, {"uploadId", id_}});
  }

  void complete(const Strings& etags, std::uint64_t bytes) {
    pugi::xml_document document;
    auto parts = document.append_child("CompleteMultipartUpload");
    parts.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
    for (std::size_t i = 0; i < etags.size(); ++i) {
      auto entry = parts.append_child("Part");
      entry.append_child("ETag").text() = etags[i].c_str();
      entry.append_child("PartNumber").text() = i + 1;
    }
    std::ostringstream body;
    parts.print(body, "", pugi::format_raw);
    auto request = s3_request("CompleteMultipartUpload", "POST", uri_, {{"uploadId", id_}});
    add_condition(request.headers, options_);
    request.body = body.view();
    try {
      s3_.send(std::move(request), {.timeout = assembling_time});
    } catch (const CallError& error) {
      // The attempt whose answer was lost may have completed it.
      if (!error.is("NoSuchUpload") || !error.failure().maybe_carried_out) throw;
      const auto object = s3_.head(uri_);
      if (!object || object->bytes != bytes) throw;
    }
    id_.clear();
  }

 private:
  S3& s3_;
  S3Uri uri_;
  const PutOptions& options_;
  std::string id_;
};

/// Cuts a stream into parts, and sends a few while the next one fills.
class Upload {
 public:
  Upload(S3& s3, const S3Uri& uri, const PutOptions& options, std::uint64_t expected_bytes)
      : s3_(s3),
        uri_(uri),
        options_(options),
        first_part_size_(std::max(smallest_part, expected_bytes / (most_parts / 2))) {}

  void write(std::string_view bytes) {
    bytes_ += bytes.size();
    while (!bytes.empty()) {
      if (filling_.size() == part_size()) send_part();
      const auto taken = bytes.substr(0, part_size() - filling_.size());
      if (filling_.size() + taken.size() > mebibyte) filling_.reserve(part_size());
      filling_ += taken;
      bytes.remove_prefix(taken.size());
    }
  }

  void finish() {
    if (!multipart_) {
      s3_.put(uri_, filling_, options_);
      return;
    }
    send_part();
    while (!sending_.empty()) await_part();
    multipart_->complete(etags_, bytes_);
  }

 private:
  // Late parts grow, so that a stream of unknown length does not run out of them.
  [[nodiscard]] std::size_t part_size() const {
    constexpr std::size_t parts_per_doubling = 700;
    return first_part_size_ << (parts_ < most_parts / 2 ? 0 : (parts_ - most_parts / 2) / parts_per_doubling);
  }

  void send_part() {
    if (!multipart_) multipart_.emplace(s3_, uri_, options_);
    if (sending_.size() == parts_in_flight) await_part();
    sending_.push_back(std::async(std::launch::async, [this, number = ++parts_, bytes = std::exchange(filling_, {})] {
      auto request = multipart_->part("UploadPart", number);
      request.body = bytes;
      return std::string(header(s3_.send(std::move(request)).headers, "etag"));
    }));
  }

  void await_part() {
    etags_.push_back(sending_.front().get());
    sending_.pop_front();
  }

  S3& s3_;
  const S3Uri& uri_;
  const PutOptions& options_;
  std::size_t first_part_size_;
  std::size_t parts_ = 0;
  std::uint64_t bytes_ = 0;
  std::string filling_;
  Strings etags_;
  std::optional<Multipart> multipart_;
  // Last, so that a failure waits for the parts under way before it aborts.
  std::deque<std::future<std::string>> sending_;
};

void name_source(Request& request, const S3Uri& from, const Object& source) {
  request.headers.emplace_back("x-amz-copy-source", url_escape(from.bucket + "/" + from.key, "/"));
  if (!source.etag.empty()) request.headers.emplace_back("x-amz-copy-source-if-match", source.etag);
}

}  // namespace

void S3::upload(const S3Uri& uri, const std::function<void(const Sink&)>& produce, const PutOptions& options,
                std::uint64_t expected_bytes) {
  Upload upload(*this, uri, options, expected_bytes);
  produce([&](std::string_view bytes) { upload.write(bytes); });
  upload.finish();
}

void S3::copy(const S3Uri& from, const Object& source, const S3Uri& to, const PutOptions& options) {
  if (source.bytes <= largest_single_copy) {
    auto request = s3_request("CopyObject", "PUT", to);
    request.headers.emplace_back("x-amz-metadata-directive", "REPLACE");
    add_condition(request.headers, options);
    name_source(request, from, source);
    start_object(request, options, {.timeout = assembling_time});
    return;
  }
  Multipart multipart(*this, to, options);
  const auto part_size = std::max(smallest_copied_part, source.bytes / most_parts + 1);
  Strings etags((source.bytes + part_size - 1) / part_size);
  const auto copy_part = [&](std::size_t index) {
    auto request = multipart.part("UploadPartCopy", index + 1);
    name_source(request, from, source);
    const auto end = std::min(source.bytes, (index + 1) * part_size);
    request.headers.emplace_back("x-amz-copy-source-range", fmt::format("bytes={}-{}", index * part_size, end - 1));
    etags[index] =
        xml_answer(request, send(request, {.timeout = assembling_time})).document_element().child_value("ETag");
  };
  parallel_for(etags.size(), copy_part, 2 * parts_in_flight);
  multipart.complete(etags, source.bytes);
}

}  // namespace sortie::aws
