#include <fmt/format.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <new>

#include "core/base/encoding.hpp"
#include "core/base/text.hpp"
#include "core/config/yaml_nodes.hpp"

namespace sortie::config {
namespace {

using namespace std::string_view_literals;

constexpr auto hard_space = "\u00A0"sv;
constexpr std::array curly_quotes{"“"sv, "”"sv, "‘"sv, "’"sv, "„"sv};
constexpr std::array invisibles{"\u200B"sv, "\u2060"sv, "\uFEFF"sv};
constexpr std::array dashes{"\u2013"sv, "\u2014"sv, "\u2212"sv};

struct Advice {
  const char* code;
  const char* message;
  const char* hint;

  [[nodiscard]] Error at(Position position) const {
    return input_error({.code = code, .message = message, .hint = hint, .position = std::move(position)});
  }
};

constexpr Advice curly_quote_advice{
    "config.smart-quotes", "curly quotes are not quotes in YAML or JSON",
    "type straight ones (\" or '); to keep the curly ones, put straight ones around them"};
constexpr Advice hard_space_advice{"config.non-breaking-space",
                                   "this line has a non-breaking space (U+00A0) where YAML needs a plain one",
                                   "it often comes with text copied from a web page: type the spaces again"};
constexpr Advice invisible_advice{"config.invisible-character",
                                  "an invisible character (U+200B, U+2060 or U+FEFF) starts or ends this text",
                                  "it often comes with text copied from a web page: type the line again"};
constexpr Advice dash_advice{"config.smart-dash", "this starts with a typographic dash, not with a hyphen",
                             "type - or -- in its place; to keep the dash, put the text in quotes"};
constexpr Advice comment_advice{"config.syntax", "// does not start a comment in YAML or JSON",
                                "start the comment with #, or put the text in quotes"};

/// Where libyaml stopped.
struct Stop {
  std::string_view problem;
  std::string_view activity;  ///< what it was reading, which libyaml calls the context
  std::string_view line;
  std::string_view before;   ///< the line up to the problem
  std::string_view after;    ///< and from it on
  std::string_view context;  ///< the context's line, from its start

  [[nodiscard]] bool says(std::string_view words) const { return problem.contains(words); }
  [[nodiscard]] bool reads(std::string_view words) const { return activity.contains(words); }
};

bool has_hard_space_as_syntax(std::string_view text) {
  return trim(text).starts_with(hard_space) || text.contains(":\u00A0") || trim(text).starts_with("-\u00A0");
}

/// `key:` and a non-breaking space, which YAML reads on as text.
bool starts_like_a_key(std::string_view text) {
  const auto colon = text.find(":\u00A0");
  return colon != std::string_view::npos && is_made_of_alnum(text.substr(0, colon), "_-./");
}

/// What a word processor makes of `--lr` or `-1`.
bool is_spoilt_option(std::string_view text, std::string_view dash) {
  return text.starts_with(dash) && text.size() > dash.size() && is_made_of_alnum(text.substr(dash.size()), "_-.=/");
}

bool has_drive_letter(std::string_view text) { return text.size() > 3 && text.substr(2).starts_with(":\\"); }

struct Cause {
  bool (*fits)(const Stop&);
  Advice advice;
  bool at_context = false;
};

// The first that fits wins.
constexpr std::array causes{
    Cause{[](const Stop& s) { return s.says("tab character") || s.after.starts_with('\t'); },
          {"config.tab", "YAML does not allow a tab here", "indent with spaces"}},
    Cause{[](const Stop& s) { return trim(s.line).starts_with("```"); },
          {"config.syntax", "this line is a Markdown fence, copied with the text",
           "remove the lines that start with ```"}},
    Cause{[](const Stop& s) { return has_hard_space_as_syntax(s.line); }, hard_space_advice},
    Cause{[](const Stop& s) { return s.reads("quoted scalar") && has_drive_letter(s.context); },
          {"config.backslash", "in double quotes, the backslashes of a Windows path start escapes",
           "put the path in single quotes, or write it with forward slashes"}},
    Cause{[](const Stop& s) { return s.says("invalid Unicode character escape"); },
          {"config.backslash", "this escape names no character",
           "type the character itself, or use one escape of eight digits, such as \\U0001F680"}},
    Cause{[](const Stop& s) { return s.says("escape character") || s.says("hexdecimal"); },
          {"config.backslash", "in double quotes a backslash starts an escape, and this is not one",
           "use single quotes, in which a backslash is plain text, or double the backslash"}},
    Cause{[](const Stop& s) { return s.before.ends_with('$') && s.after.starts_with('{'); },
          {"config.unquoted-interpolation", "inside [...] or {...}, YAML takes the braces of ${...} for its own",
           "put the value in quotes: [\"${name}\"]"}},
    Cause{[](const Stop& s) {
            return std::ranges::any_of(curly_quotes, [&](auto quote) { return s.before.contains(quote); });
          },
          curly_quote_advice},
    Cause{[](const Stop& s) { return s.reads("quoted scalar"); },
          {"config.syntax", "this quote is never closed", "add the closing quote"},
          true},
    Cause{[](const Stop& s) { return s.reads("flow sequence"); },
          {"config.syntax", "this list lacks a comma or its closing ]", "put items that hold : [ ] { } or , in quotes"},
          true},
    Cause{[](const Stop& s) { return s.reads("flow mapping"); },
          {"config.syntax", "this map lacks a comma or its closing }", "put values that hold : [ ] { } or , in quotes"},
          true},
    Cause{[](const Stop& s) { return s.reads("flow node") && trim(s.after).empty(); },
          {"config.syntax", "the text ends inside [...] or {...}", "add the closing bracket"}},
    Cause{[](const Stop& s) { return s.says("mapping values are not allowed") && s.before.contains(": "); },
          {"config.syntax", "a colon before a space starts a map, which cannot start here", "put the value in quotes"}},
    Cause{[](const Stop& s) { return s.says("mapping values are not allowed"); },
          {"config.syntax", "this key continues the value on the line above",
           "line it up with the keys beside it, and check that the key above has a colon and a space after it"}},
    Cause{[](const Stop& s) { return s.says("could not find expected ':'"); },
          {"config.syntax", "this line is not of the form `key: value`", "put a colon and a space after the key"},
          true},
    Cause{[](const Stop& s) { return s.reads("an alias") || s.reads("an anchor") || s.says("cannot start any token"); },
          {"config.syntax", "unquoted text cannot start with * & % @ or `", "put the value in quotes"},
          true},
    Cause{[](const Stop& s) { return s.reads("while parsing a block") && trim(s.before).empty(); },
          {"config.syntax", "this line does not line up with the keys or items above it", "check its indentation"}},
    Cause{[](const Stop& s) { return s.reads("while parsing a block"); },
          {"config.syntax", "the value has ended, but more text follows", "put the whole value in one pair of quotes"}},
};

std::string_view line_of(std::string_view text, int number) {
  for (; number > 1; --number) {
    const auto end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text.substr(0, text.find('\n'));
}

std::string_view from_column(std::string_view line, int column) {
  for (; column > 1 && !line.empty(); --column) take_character(line);
  return line;
}

}  // namespace

Error syntax_error(const SourceText& input, const yaml_parser_s& parser) {
  if (parser.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
  if (parser.error == YAML_READER_ERROR) {
    throw input_error(
        {.code = "config.encoding",
         .message = fmt::format("YAML does not allow the invisible character U+{:04X}", parser.problem_value),
         .hint = R"(delete it, or write it as an escape in double quotes, such as "\e")",
         .position = input.position_at(parser.problem_offset)});
  }
  const auto counted_from_1 = [](const yaml_mark_t& mark) {
    return std::pair(static_cast<int>(mark.line) + 1, static_cast<int>(mark.column) + 1);
  };
  const auto [row, column] = counted_from_1(parser.problem_mark);
  const auto [context_row, context_column] = counted_from_1(parser.context_mark);
  const auto line = line_of(input.text, row);
  const auto after = from_column(line, column);
  const Stop stop{.problem = parser.problem,
                  .activity = parser.context == nullptr ? "" : parser.context,
                  .line = line,
                  .before = line.substr(0, line.size() - after.size()),
                  .after = after,
                  .context = from_column(line_of(input.text, context_row), context_column)};
  // libyaml puts the end of the text on a line of its own, which the user cannot see.
  const Position place =
      line.empty() ? input.position_at(input.text.find_last_not_of('\n') + 1) : input.position(row, column, 1);
  for (const auto& cause : causes) {
    if (!cause.fits(stop)) continue;
    return cause.advice.at(cause.at_context ? input.position(context_row, context_column, 1) : place);
  }
  return input_error(
      {.code = "config.syntax",
       .message = std::string(trim(fmt::format("this is not valid YAML: {} {}", stop.problem, stop.activity))),
       .position = place});
}

void refuse_lookalikes(std::string_view plain, bool is_whole_document, const Position& position) {
  if (plain.starts_with("// ")) throw comment_advice.at(position);
  if (plain.starts_with(hard_space) || plain.starts_with("-\u00A0") || starts_like_a_key(plain) ||
      (is_whole_document && has_hard_space_as_syntax(plain))) {
    throw hard_space_advice.at(position);
  }
  if (std::ranges::any_of(invisibles, [&](auto mark) { return plain.starts_with(mark) || plain.ends_with(mark); }))
    throw invisible_advice.at(position);
  if (std::ranges::any_of(dashes, [&](auto dash) { return is_spoilt_option(plain, dash); }))
    throw dash_advice.at(position);
  if (std::ranges::none_of(curly_quotes, [&](auto quote) { return plain.starts_with(quote); })) return;
  // A sentence may start with a quotation, which then closes before the end.
  const auto inside = plain.substr(curly_quotes.front().size());
  const bool ends_quoted = std::ranges::any_of(curly_quotes, [&](auto quote) { return inside.ends_with(quote); });
  const bool closes = std::ranges::any_of(curly_quotes, [&](auto quote) { return inside.contains(quote); });
  if (ends_quoted || !closes) throw curly_quote_advice.at(position);
}

Error container_key_error(Position position) {
  constexpr Advice advice{"config.syntax", "a list or a map cannot be a key",
                          "put text such as {{name}} in quotes; a reference is written ${name}"};
  return advice.at(std::move(position));
}

}  // namespace sortie::config
