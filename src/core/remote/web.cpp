#include "core/remote/web.hpp"

#include <fmt/format.h>

#include <map>

#include "core/base/cache.hpp"
#include "core/base/digest.hpp"
#include "core/base/encoding.hpp"
#include "core/base/files.hpp"
#include "core/base/tool.hpp"

namespace sortie::remote {
namespace {

std::size_t start_of_host(std::string_view url) { return url.find("://") + 3; }

/// This launch's copies, by URL.
std::map<std::string, fs::path>& downloads() {
  thread_local std::map<std::string, fs::path> copies;
  return copies;
}

// curl's exit codes.
constexpr int malformed_url = 3;
constexpr int http_error = 22;

/// A line of curl's configuration, which keeps the URL's secrets out of the process list.
std::string url_setting(const std::string& url) {
  return fmt::format("url = \"{}\"\n",
                     replace_all(replace_all(replace_all(url, "\\", "\\\\"), "\"", "\\\""), " ", "%20"));
}

Error too_large(const std::string& url, std::uint64_t most_bytes) {
  return input_error("download.too-large", fmt::format("{} is larger than {}", shown_url(url), human_bytes(most_bytes)),
                     "check the address");
}

}  // namespace

bool is_web_address(std::string_view text) { return text.starts_with("https://") || text.starts_with("http://"); }

std::string origin_of(std::string_view url) { return std::string(url.substr(0, url.find('/', start_of_host(url)))); }

Address split_address(std::string_view text) {
  const auto at = is_web_address(text) ? origin_of(text).rfind('@') : std::string::npos;
  if (at == std::string::npos) return {.url = std::string(text)};
  const auto start = start_of_host(text);
  const auto user_info = text.substr(start, at - start);
  const auto colon = user_info.find(':');
  return {.url = std::string(text.substr(0, start)).append(text.substr(at + 1)),
          .credentials = {percent_decoded(user_info.substr(0, colon)),
                          colon == std::string_view::npos ? "" : percent_decoded(user_info.substr(colon + 1))},
          .user_info = std::string(user_info)};
}

std::string shown_url(const std::string& url) {
  const std::string bare = split_address(url).url;
  return bare.substr(0, bare.find('?'));
}

fs::path download(const std::string& url, std::uint64_t most_bytes, Progress& progress) {
  fs::path& file = downloads()[url];
  if (fs::exists(file)) return file;
  if (url.find_first_of("\r\n") != std::string::npos)
    throw input_error("download.failed", "the address holds a line break", "write it on one line");

  progress.say("downloading " + shown_url(url));
  const Command curl{.argv = {"curl", "--silent", "--show-error", "--fail", "--location", "--globoff", "--proto",
                              "=http,https", "--config", "-"}};
  std::string content;
  const auto keep = [&](std::string_view bytes) {
    if (content.size() + bytes.size() > most_bytes) throw too_large(url, most_bytes);
    content += bytes;
  };
  const ToolResult result =
      run_tool(curl, {.timeout = std::chrono::minutes(2), .input = url_setting(url), .on_output = keep});
  if (result.exit_code != 0) {
    const bool is_refusal =
        result.exit_code == malformed_url || (result.exit_code == http_error && result.err.contains("error: 4"));
    throw Error(is_refusal ? ErrorKind::input : ErrorKind::outside,
                {{.code = "download.failed",
                  .message = fmt::format("cannot download {}: {}", shown_url(url), trim(result.err)),
                  .hint = "check the address, or download the file yourself and give its path"}});
  }
  // Named by its content, so that another launch cannot change it under this one.
  file = make_cache_folder(Cache::downloads) / digest_of(content);
  write_file(file, content);
  return file;
}

void forget_downloads() { downloads().clear(); }

}  // namespace sortie::remote
