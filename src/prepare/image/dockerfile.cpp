#include <algorithm>
#include <cctype>
#include <map>

#include "core/config/json.hpp"
#include "prepare/image/build_files.hpp"

namespace sortie::image {
namespace {

using Variables = std::map<std::string, std::string, std::less<>>;

std::size_t name_length(std::string_view text) {
  const auto ends_name = [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; };
  return static_cast<std::size_t>(std::ranges::find_if(text, ends_name) - text.begin());
}

/// Splits at white space outside quotes, and keeps the quotes.
Strings words_of(std::string_view line) {
  Strings words;
  bool in_word = false;
  char quote = 0;
  for (const char letter : line) {
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    words.back() += letter;
    if (quote == letter) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    }
  }
  return words;
}

/// Takes the quotes off a word, and fills in `$NAME`, `${NAME}`, `${NAME:-default}` and `${NAME:+other}`.
class Expansion {
 public:
  Expansion(std::string_view word, const Variables& variables) : rest_(word), variables_(variables) {}

  std::string read(int depth = 0) {
    std::string text;
    while (!rest_.empty() && (depth == 0 || rest_.front() != '}')) {
      if (take("'")) {
        text += take_first(rest_.find('\''));
        take("'");
      } else if (take("$")) {
        text += depth < deepest && take("{") ? braced(depth) : value_of(take_first(name_length(rest_))).value_or("");
      } else if (!take("\"")) {
        text += take_first(1);
      }
      if (text.size() > longest) text.resize(longest);
    }
    return text;
  }

 private:
  static constexpr int deepest = 32;
  // Far more than any image's name. Each `ARG A=$A$A` would double the text.
  static constexpr std::size_t longest = 4096;

  bool take(std::string_view start) { return rest_.starts_with(start) && !take_first(start.size()).empty(); }

  std::string_view take_first(std::size_t count) {
    const auto first = rest_.substr(0, count);
    rest_.remove_prefix(first.size());
    return first;
  }

  [[nodiscard]] std::optional<std::string> value_of(std::string_view name) const {
    const auto found = variables_.find(name);
    return found == variables_.end() ? std::nullopt : std::optional(found->second);
  }

  std::string braced(int depth) {
    auto value = value_of(take_first(name_length(rest_)));
    if (take(":") && value == "") value.reset();
    const bool is_default = take("-");
    const bool is_alternative = !is_default && take("+");
    const std::string other = read(depth + 1);
    take("}");
    if (is_alternative) return value ? other : "";
    return value.value_or(is_default ? other : "");
  }

  std::string_view rest_;
  const Variables& variables_;
};

/// Gives a Dockerfile's instructions, without comments, line continuations and here-documents.
class Instructions {
 public:
  explicit Instructions(std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    lines_ = split(replace_all(text, "\r\n", "\n"), '\n');
    for (; next_ < lines_.size() && lines_[next_].starts_with('#') && lines_[next_].contains('='); ++next_) {
      const std::string_view line = lines_[next_];
      const auto name = lower(trim(line.substr(1, line.find('=') - 1)));
      const auto value = trim(line.substr(line.find('=') + 1));
      if (name == "escape" && value == "`") escape_ = '`';
      if (name == "syntax") syntax_ = value;
    }
  }

  [[nodiscard]] const std::string& syntax() const { return syntax_; }

  /// The words of the next one, the first in lower case. Empty at the end.
  Strings next() {
    std::string joined;
    while (next_ < lines_.size()) {
      const std::string& line = lines_[next_++];
      const auto content = trim(line);
      if (content.empty() || content.starts_with('#')) continue;
      const bool goes_on = content.ends_with(escape_);
      joined += goes_on ? line.substr(0, line.rfind(escape_)) : line;
      if (!goes_on) break;
    }
    Strings words = words_of(joined);
    if (!words.empty()) words.front() = lower(words.front());
    for (const auto& word : words) skip_here_document(word);
    return words;
  }

 private:
  void skip_here_document(std::string_view word) {
    word.remove_prefix(std::min(word.find_first_not_of("0123456789"), word.size()));
    if (!word.starts_with("<<")) return;
    const std::string marker = Expansion(word.substr(word.starts_with("<<-") ? 3 : 2), {}).read();
    for (auto line = next_; !marker.empty() && line < lines_.size(); ++line) {
      if (trim(lines_[line]) != marker) continue;
      next_ = line + 1;
      return;
    }
  }

  Strings lines_;
  std::size_t next_ = 0;
  char escape_ = '\\';
  std::string syntax_;
};

class Stages {
 public:
  explicit Stages(const Named<std::string>& build_args) : given_(build_args.begin(), build_args.end()) {}

  void read(const Strings& words) {
    const auto operands = std::span(words).subspan(1);
    if (words.front() == "from") return start(operands);
    // Only those before the first stage reach a FROM.
    if (words.front() == "arg" && count_ == 0) return declare(operands);
    for (const auto& flag : operands) {
      if (!flag.starts_with("--")) break;
      for (const auto& option : split(expand(flag).substr(flag.starts_with("--mount=") ? 8 : 2), ',')) {
        if (option.starts_with("from=")) use(option.substr(5));
      }
    }
  }

  void use(const std::string& image) {
    if (!image.empty() && image != "scratch" && !std::ranges::contains(found_.all, image)) found_.all.push_back(image);
  }

  /// `--from` may name a stage that comes later.
  BaseImages result() && {
    std::erase_if(found_.all, [&](const std::string& image) {
      return roots_.contains(lower(image)) && !std::ranges::contains(started_from_, image);
    });
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::string expand(std::string_view word) const { return Expansion(word, variables_).read(); }

  void declare(std::span<const std::string> declarations) {
    for (const auto& declaration : declarations) {
      const auto equals = declaration.find('=');
      const auto name = declaration.substr(0, equals);
      if (const auto given = given_.find(name); given != given_.end()) {
        variables_[name] = given->second;
      } else if (equals != std::string::npos) {
        variables_[name] = expand(declaration.substr(equals + 1));
      }
    }
  }

  void start(std::span<const std::string> operands) {
    while (!operands.empty() && operands.front().starts_with("--")) operands = operands.subspan(1);
    if (operands.empty()) return;
    const std::string base = expand(operands.front());
    if (const auto stage = roots_.find(lower(base)); stage != roots_.end()) {
      found_.of_result = stage->second;
    } else {
      found_.of_result = base;
      started_from_.push_back(base);
      use(base);
    }
    roots_[std::to_string(count_++)] = found_.of_result;
    if (operands.size() == 3) roots_[lower(operands.back())] = found_.of_result;
  }

  Variables given_;
  Variables variables_;
  Variables roots_;  ///< by each stage's name and number, the image that it is built on
  Strings started_from_;
  int count_ = 0;
  BaseImages found_;
};

}  // namespace

BaseImages base_images(std::string_view dockerfile, const Named<std::string>& build_args) {
  Instructions instructions(dockerfile);
  Stages stages(build_args);
  stages.use(instructions.syntax());
  for (Strings words = instructions.next(); !words.empty(); words = instructions.next()) stages.read(words);
  return std::move(stages).result();
}

Strings copied_patterns(std::string_view dockerfile) {
  Strings patterns;
  Instructions instructions(dockerfile);
  for (Strings words = instructions.next(); !words.empty(); words = instructions.next()) {
    const auto is_from_a_stage = [](const std::string& word) { return word.starts_with("--from="); };
    if ((words.front() != "copy" && words.front() != "add") || std::ranges::any_of(words, is_from_a_stage)) continue;
    words.erase(words.begin());
    std::erase_if(words, [](const std::string& word) { return word.starts_with("--"); });
    if (const auto list = config::parse_json(join(words, " ")); list && list->is_list()) words = list->texts();
    if (!words.empty()) words.pop_back();  // the destination
    for (const auto& word : words) {
      const auto path = std::filesystem::path(Expansion(word, {}).read()).lexically_normal().relative_path();
      patterns.push_back(word.contains('$') || path.empty() || path == "." ? "*" : path.string());
    }
  }
  return patterns;
}

}  // namespace sortie::image
