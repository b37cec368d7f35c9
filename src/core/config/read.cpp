#include "core/config/read.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "core/base/encoding.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/config/limits.hpp"
#include "core/config/source_text.hpp"

namespace sortie::config {
namespace {

std::string similar_file_hint(const fs::path& path) {
  Strings neighbours;
  for (const auto& entry : entries_of(fs::absolute(path).parent_path())) neighbours.push_back(entry.filename());
  const auto close = nearest(path.filename().native(), neighbours);
  if (close.empty() || close.front() == path.filename()) return {};
  return fmt::format("did you mean {}?", (path.parent_path() / close.front()).native());
}

Descriptor open_document(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    throw input_error("config.unreadable-file", path.native() + " is a folder", "name a YAML or JSON file");
  }
  const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number >= 0) return {number, path.native()};
  if (errno != ENOENT) throw input_error("config.unreadable-file", system_error("read", path.native()).what());
  throw input_error("config.missing-file", "there is no file " + path.native(),
                    path.empty() ? "" : similar_file_hint(path));
}

Source read_source(const fs::path& path) {
  const bool piped = path == "-";
  const Descriptor file =
      piped ? Descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "standard input") : open_document(path);
  // The folder of a shell's `<(command)` means nothing to the user.
  const bool has_folder = !piped && fs::is_regular_file(path);
  return {.name = piped ? "<stdin>" : path.string(),
          .text = file.read_all(most_file_bytes + 1),
          .folder = has_folder ? fs::canonical(fs::absolute(path).parent_path()) : fs::current_path()};
}

std::shared_ptr<const Source> normalised_source(Source source) {
  if (source.text.size() > most_file_bytes) {
    source.text.clear();
    throw limit_error(Limit::file_size,
                      {.source = std::make_shared<const Source>(std::move(source)), .line = 1, .column = 1});
  }
  source.text = normalised_text(std::move(source.text));
  return std::make_shared<const Source>(std::move(source));
}

}  // namespace

std::string decoded_text(Source source) {
  const auto shared = normalised_source(std::move(source));
  require_utf8({.source = shared, .text = shared->text});
  return shared->text;
}

Value parse(Source source) {
  const auto shared = normalised_source(std::move(source));
  Value root = parse_source_text({.source = shared, .text = shared->text});
  if (root.is_null()) {
    root = Value::map();
    root.place({.source = shared, .line = 1, .column = 1});
  }
  return root;
}

Value read_document(const fs::path& path) { return parse(read_source(path)); }

}  // namespace sortie::config
