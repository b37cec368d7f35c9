#include "job/node/requirement_paths.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/base/encoding.hpp"
#include "core/base/text.hpp"

// The syntax is that of pip's req/req_file.py and req/constructors.py.
namespace sortie::node {
namespace {

using PathKind = RequiredPath::Kind;

struct PathOption {
  std::string_view short_name;
  std::string_view name;
  PathKind kind;
};

constexpr auto path_options = std::to_array<PathOption>({
    {"-r", "--requirement", PathKind::list},
    {"-c", "--constraint", PathKind::list},
    {"-e", "--editable", PathKind::package},
    {"-f", "--find-links", PathKind::links},
    {"-i", "--index-url", PathKind::index},
    {"", "--extra-index-url", PathKind::index},
});

std::string_view before(std::string_view text, std::string_view mark) { return trim(text.substr(0, text.find(mark))); }

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

struct LogicalLine {
  std::string text;
  Position position;
};

/// Without comments and blank lines. A backslash at the end joins the next line.
std::vector<LogicalLine> logical_lines(const std::shared_ptr<const Source>& file) {
  std::vector<LogicalLine> lines;
  bool continues = false;
  int number = 0;
  for (const auto& written : split(file->text, '\n')) {
    ++number;
    const std::string spaced = " " + replace_all(written, "\t", " ");
    const std::string_view text = before(spaced, " #");
    const bool was_continued = std::exchange(continues, text.ends_with('\\'));
    if (text.empty()) continue;
    const auto indent = static_cast<int>(text.data() - spaced.data());
    if (!was_continued) lines.push_back({.position = {file, number, indent, static_cast<int>(character_count(text))}});
    lines.back()
        .text.append(was_continued && indent > 1 ? " " : "")
        .append(text.substr(0, text.size() - (continues ? 1 : 0)));
  }
  return lines;
}

/// As `shlex.split`.
Strings option_words(std::string_view line) {
  Strings words{""};
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (c == ' ' && quote == 0) {
      words.emplace_back();
    } else {
      words.back() += c == '\\' && quote == 0 && at + 1 < line.size() ? line[++at] : c;
    }
  }
  std::erase(words, "");
  return words;
}

/// The path of a `file:` URL, or the text itself if it is no URL.
std::optional<std::string> local_path_of(std::string_view text) {
  if (text.empty() || text.contains("${")) return std::nullopt;
  const bool is_git = take_prefix(text, "git+");
  if (!take_prefix(text, "file:"))
    return is_git || text.contains("://") ? std::nullopt : std::optional(std::string(text));
  if (!take_prefix(text, "//localhost")) take_prefix(text, "//");
  return percent_decoded(before(is_git ? before(text, "@") : text, "#"));
}

/// Of `PATH[extras]; marker` or `NAME @ URL; marker`. A plain name has none, unless it `must_be_a_place`.
std::optional<RequiredPath> package_path_of(std::string_view requirement, bool must_be_a_place, const Position& at) {
  std::string_view text = before(requirement, ";");
  if (const auto sign = text.find('@');
      sign != std::string_view::npos && !text.starts_with('.') && is_made_of_alnum(text.substr(0, sign), "-_.[], ")) {
    text = trim(text.substr(sign + 1));
    must_be_a_place = true;
  }
  if (text.ends_with(']')) text = trim(text.substr(0, text.rfind('[')));
  const bool is_a_place = must_be_a_place || text.starts_with('.') || text.starts_with("file:") || text.contains('/') ||
                          is_package_archive(text);
  const auto path = is_a_place ? local_path_of(before(text, "#")) : std::nullopt;
  if (!path) return std::nullopt;
  return RequiredPath{PathKind::package, *path, at, requirement.contains(';')};
}

/// The value of `option`, if `words` start with it in any of its spellings.
std::optional<std::string> value_of(const PathOption& option, std::span<const std::string> words) {
  std::string_view word = words.front();
  if (word == option.name || word == option.short_name) return words.size() > 1 ? words[1] : "";
  if (take_prefix(word, std::string(option.name) + "=") ||
      (!option.short_name.empty() && take_prefix(word, option.short_name)))
    return std::string(word);
  return std::nullopt;
}

void add_paths_of_options(const LogicalLine& line, std::vector<RequiredPath>& paths) {
  const Strings words = option_words(line.text);
  for (std::size_t index = 0; index < words.size(); ++index) {
    for (const auto& option : path_options) {
      const auto value = value_of(option, std::span(words).subspan(index));
      if (!value) continue;
      if (option.kind == PathKind::package) {
        if (auto package = package_path_of(*value, true, line.position)) paths.push_back(std::move(*package));
      } else if (const auto path = local_path_of(*value)) {
        paths.push_back({option.kind, *path, line.position});
      }
    }
  }
}

/// The text in each pair of quotes of a line of TOML, after what stands before that pair.
Named<std::string> quoted_texts(std::string_view line) {
  Named<std::string> texts;
  for (auto open = line.find_first_of("\"'"); open != std::string_view::npos; open = line.find_first_of("\"'")) {
    const auto close = line.find(line[open], open + 1);
    if (close == std::string_view::npos) break;
    texts.emplace_back(replace_all(line.substr(0, open), " ", ""), line.substr(open + 1, close - open - 1));
    line.remove_prefix(close + 1);
  }
  return texts;
}

}  // namespace

bool is_package_archive(std::string_view name) {
  const std::string lowered = lower(name);
  return std::ranges::any_of(std::array{".whl", ".tar.gz", ".zip", ".tgz", ".tar", ".tar.bz2", ".tar.xz"},
                             [&](const char* ending) { return lowered.ends_with(ending); });
}

std::vector<RequiredPath> paths_in_requirements(const std::shared_ptr<const Source>& file) {
  std::vector<RequiredPath> paths;
  for (const auto& line : logical_lines(file)) {
    if (line.text.starts_with('-')) {
      add_paths_of_options(line, paths);
    } else if (auto package = package_path_of(before(line.text, " --"), false, line.position)) {
      paths.push_back(std::move(*package));
    }
  }
  return paths;
}

std::vector<RequiredPath> paths_in_pyproject(const std::shared_ptr<const Source>& file) {
  std::vector<RequiredPath> paths;
  std::string table;
  for (const auto& [line, position] : logical_lines(file)) {
    if (line.starts_with('[') && line.ends_with(']')) table = replace_all(line, " ", "");
    const bool holds_sources = table.starts_with("[tool.uv.sources") || table.starts_with("[tool.poetry.dependencies");
    for (const auto& [lead, text] : quoted_texts(line)) {
      if (holds_sources && (lead == "path=" || lead.ends_with("{path=") || lead.ends_with(",path="))) {
        paths.push_back({PathKind::package, text, position});
      } else if (table == "[project]" && text.contains('@') &&
                 (text.contains("file:") || text.contains("{root:uri}"))) {
        // How Hatch and PDM spell the project's folder.
        const auto plain = replace_all(replace_all(text, "{root:uri}", "file:."), "///${PROJECT_ROOT}", ".");
        if (auto package = package_path_of(plain, false, position)) paths.push_back(std::move(*package));
      }
    }
  }
  return paths;
}

}  // namespace sortie::node
