
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/parallel.hpp"
#include "core/bundle/key_files.hpp"
#include "prepare/image/build_files.hpp"

namespace sortie::image {
namespace {

struct Entry {
  std::string path;
  mode_t mode = 0;
};

Strings names_in(const fs::path& folder, std::error_code& error) {
  Strings names;
  for (const auto& entry : fs::directory_iterator(folder, error)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

void list_below(const fs::path& context, const std::string& folder, const Dockerignore& rules,
                std::vector<Entry>& entries) {
  throw_if_interrupted();
  std::error_code error;
  const Strings names = names_in(context / folder, error);
  if (error && !rules.ignores(folder)) throw system_error("list", (context / folder).native(), error.value());
  for (const auto& name : names) {
    const std::string path = folder.empty() ? name : folder + "/" + name;
    struct stat about{};
    if (::lstat((context / path).c_str(), &about) != 0) continue;
    const bool ignored = rules.ignores(path);
    if (!ignored) entries.push_back({path, about.st_mode});
    if (S_ISDIR(about.st_mode) && (!ignored || rules.has_exception_below(path)))
      list_below(context, path, rules, entries);
  }
}

std::string content_of(const fs::path& path, mode_t mode) {
  if (std::error_code gone; S_ISLNK(mode)) return fs::read_symlink(path, gone);
  if (!S_ISREG(mode)) return {};
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  Digest digest;
  std::string buffer(std::size_t{1} << 16, '\0');
  while (const auto count = file.read(buffer)) {
    throw_if_interrupted();
    digest.add({buffer.data(), count});
  }
  return digest.hex();
}

std::vector<Entry> entries_sent(const container::ContainerTool& tool, const container::Build& build) {
  const auto ignore_file = tool.ignore_file(build);
  std::vector<Entry> entries;
  list_below(build.context, "", Dockerignore(ignore_file ? read_file(*ignore_file) : ""), entries);
  return entries;
}

}  // namespace

void check_context(const container::ContainerTool& tool, const container::Build& build,
                   const std::vector<fs::path>& secret_files, Findings& findings) {
  std::error_code absent;
  if (!fs::is_directory(build.context, absent) || !fs::is_regular_file(build.dockerfile, absent)) return;
  const Strings patterns = copied_patterns(read_file(build.dockerfile));
  if (secret_files.empty() && patterns.empty()) return;
  const Dockerignore copied(join(patterns, "\n"));  // both kinds of pattern are matched alike
  const std::string ignore_file = tool.ignore_file(build).value_or(build.context / ".dockerignore");
  for (const Entry& entry : entries_sent(tool, build)) {
    // A link is sent as a link, without what it leads to.
    if (!S_ISREG(entry.mode)) continue;
    const fs::path path = build.context / entry.path;
    if (std::ranges::any_of(secret_files, [&](const fs::path& file) { return fs::equivalent(path, file, absent); })) {
      findings.push_back({.code = "secret.in-build-context",
                          .key = "image",
                          .message = entry.path + " is a secret's file, and the build could copy it into the image",
                          .hint = "move it out of the build context, or list it in " + ignore_file});
    } else if (copied.ignores(entry.path) && !std::ranges::contains(patterns, entry.path) &&
               bundle::is_key_file(path)) {
      findings.push_back(
          {.code = "image.key-file",
           .key = "image",
           .message = entry.path + " holds keys, and the Dockerfile would copy it into the image",
           .hint = fmt::format("list it in {}; or, if the image is to have it, COPY it by name", ignore_file)});
    }
  }
}

std::string digest_of_inputs(const container::ContainerTool& tool, const container::Build& build) {
  const std::vector<Entry> entries = entries_sent(tool, build);
  Strings contents(entries.size());
  parallel_for(entries.size(), [&](std::size_t index) {
    contents[index] = content_of(build.context / entries[index].path, entries[index].mode);
  });

  Digest digest;
  const auto add = [&](std::string_view kind, std::string_view text) {
    digest.add(fmt::format("{} {} {}", kind, text.size(), text));
  };
  add("dockerfile", read_file(build.dockerfile));
  add("platform", build.platform.value_or(""));
  auto arguments = build.arguments;
  std::ranges::sort(arguments);
  for (const auto& [name, value] : arguments) add("argument", name + "=" + value);
  for (const auto& option : build.options) add("option", option);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    // The umask decides whether the group may write.
    add(fmt::format("{:o}", entries[index].mode & ~mode_t{S_IWGRP}), entries[index].path);
    add("content", contents[index]);
  }
  return digest.hex();
}

}  // namespace sortie::image
