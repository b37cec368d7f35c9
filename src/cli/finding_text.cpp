#include "cli/finding_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "job/exposed_secrets.hpp"

namespace sortie::cli {
namespace {

std::string paint(std::string_view text, Colour colour) { return Console::paint(text, colour, Stream::err); }

Colour colour_of(Severity severity) {
  return severity == Severity::error ? Colour::red : severity == Severity::warning ? Colour::yellow : Colour::cyan;
}

std::string_view line_at(const Position& position) {
  std::string_view text = position.source->text;
  for (int line = 1; line < position.line; ++line) {
    const auto end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

/// `count` characters from the character `first` on, each one column wide: control characters become spaces.
std::string window_of(std::string_view line, std::size_t first, std::size_t count) {
  std::string window;
  std::size_t characters = 0;
  for (const char c : line) {
    if ((c & 0xC0) != 0x80) ++characters;
    if (characters > first + count) break;
    if (characters > first) window += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return window;
}

/// The line with asterisks for each value of a key such as `token`: a text that failed to load has no known secrets.
std::string without_secrets(std::string_view line) {
  std::string shown(line);
  const std::string lowered = lower(line);
  for (const std::string_view name : {"token", "password"}) {
    for (auto at = lowered.find(name); at != std::string::npos; at = lowered.find(name, at + 1)) {
      const auto sign = line.find_first_not_of("\"' ", at + name.size());
      if (sign == std::string::npos || (line[sign] != ':' && line[sign] != '=')) continue;
      const auto start = line.find_first_not_of("\"' ", sign + 1);
      if (start == std::string::npos || line.substr(start).starts_with("${")) continue;
      const auto length = std::min(line.find_first_of("\"' ,}", start), line.size()) - start;
      if (job::looks_secret(name, std::string(line.substr(start, length)))) shown.replace(start, length, length, '*');
    }
  }
  return shown;
}

std::string excerpt(const Finding& finding) {
  constexpr std::size_t widest = 110;
  constexpr std::size_t lead = 30;
  const Position& position = finding.position;
  const auto column = static_cast<std::size_t>(std::max(position.column, 1) - 1);
  const std::size_t first = column + lead > widest ? column - lead : 0;
  const std::string line = window_of(without_secrets(line_at(position)), first, widest);
  if (trim(line).empty()) return "";
  const std::size_t room = character_count(line) - std::min(character_count(line), column - first);
  const auto width = std::max<std::size_t>(1, std::min(room, static_cast<std::size_t>(position.width)));
  return fmt::format("{:>5} | {}\n      | {}{}\n", position.line, line, std::string(column - first, ' '),
                     paint("^" + std::string(width - 1, '~'), colour_of(finding.severity)));
}

std::string finding_text(const Finding& finding) {
  const Position& position = finding.position;
  const bool placed = position.source && position.line > 0;
  const auto place = placed ? fmt::format("{}:{}:{}:", position.source->name, position.line, position.column)
                            : (position.source ? position.source->name : "sortie") + ":";
  std::string text = fmt::format("{} {} {}{} {}\n", paint(place, Colour::bold),
                                 paint(fmt::format("{}:", name_of(finding.severity)), colour_of(finding.severity)),
                                 finding.key.empty() ? "" : finding.key + ": ", finding.message,
                                 paint("[" + finding.code + "]", Colour::faint));
  // The line of a secret is not repeated: a cut might leave a part that could not be masked.
  if (placed && finding.severity != Severity::note && !is_within(finding.code, "secret")) text += excerpt(finding);
  if (!finding.hint.empty()) text += fmt::format("  {} {}\n", paint("hint:", Colour::cyan), finding.hint);
  return text;
}

}  // namespace

std::string findings_text(const Findings& findings) {
  constexpr std::size_t most_shown = 200;
  Strings texts;
  for (const auto& finding : findings) {
    if (texts.size() < most_shown) texts.push_back(finding_text(finding));
  }
  if (findings.size() > most_shown)
    texts.push_back(fmt::format("and {} more, which --json lists\n", findings.size() - most_shown));
  return join(texts, "\n");
}

std::string findings_tally(const Findings& findings) {
  Strings parts;
  for (const auto severity : {Severity::error, Severity::warning}) {
    const auto count = std::ranges::count(findings, severity, &Finding::severity);
    if (count > 0) parts.push_back(counted(static_cast<std::uint64_t>(count), name_of(severity)));
  }
  return join(parts, ", ");
}

}  // namespace sortie::cli
