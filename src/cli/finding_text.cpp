#include "cli/finding_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "job/exposed_secrets.hpp"
#include "job/mask.hpp"

namespace sortie::cli {
namespace {

std::string paint(std::string_view text, Colour colour) { return Console::paint(text, colour, Stream::err); }

Colour colour_of(Severity severity) {
  return severity == Severity::error ? Colour::red : severity == Severity::warning ? Colour::yellow : Colour::cyan;
}

struct QuotedLine {
  std::string text;  ///< with an asterisk for each byte of a secret
  job::Mask mask;    ///< knows those secrets, which the message may quote too
};

/// Finds the line's secrets itself: a file that failed to load has registered none with the console.
QuotedLine line_at(const Position& position) {
  const std::string_view text = position.source->text;
  std::size_t previous = 0;
  std::size_t start = 0;
  for (int line = 1; line < position.line; ++line) {
    const auto end = text.find('\n', start);
    if (end == std::string_view::npos) return {};
    previous = std::exchange(start, end + 1);
  }
  // With the line before, which may hold the flag that names this line's value.
  const std::string_view lines = text.substr(previous, text.find_first_of("\r\n", start) - previous);
  QuotedLine quoted{.text = std::string(lines)};
  for (const auto secret : job::secrets_within(lines)) {
    std::fill_n(quoted.text.begin() + (secret.data() - lines.data()), secret.size(), '*');
    quoted.mask.hide(std::string(secret));
  }
  quoted.text.erase(0, start - previous);
  return quoted;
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

/// Blanks a word that a cut has split: a part of a secret would not be recognised, and so not masked.
void blank_cut_word(auto&& characters) {
  constexpr std::ptrdiff_t longest_word = 80;
  const auto end = std::ranges::find_if(characters, [](char c) { return std::string_view(" \"'=,").contains(c); });
  if (end - characters.begin() <= longest_word) std::fill(characters.begin(), end, '.');
}

std::string excerpt(const Finding& finding, const std::string& whole) {
  constexpr std::size_t widest = 110;
  constexpr std::size_t lead = 30;
  const Position& position = finding.position;
  const auto column = static_cast<std::size_t>(std::max(position.column, 1) - 1);
  const std::size_t first = column + lead > widest ? column - lead : 0;
  std::string line = window_of(whole, first, widest);
  if (character_count(whole) > first + widest) blank_cut_word(line | std::views::reverse);
  if (first > 0) blank_cut_word(line);
  if (trim(line).empty()) return "";
  const std::size_t room = character_count(line) - std::min(character_count(line), column - first);
  const auto width = std::max<std::size_t>(1, std::min(room, static_cast<std::size_t>(position.width)));
  return fmt::format("{:>5} | {}\n      | {}{}\n", position.line, line, std::string(column - first, ' '),
                     paint("^" + std::string(width - 1, '~'), colour_of(finding.severity)));
}

std::string finding_text(const Finding& finding) {
  const Position& position = finding.position;
  const bool placed = position.source && position.line > 0;
  const QuotedLine line = placed ? line_at(position) : QuotedLine();
  const auto place = placed ? fmt::format("{}:{}:{}:", position.source->name, position.line, position.column)
                            : (position.source ? position.source->name : "sortie") + ":";
  std::string text = fmt::format("{} {} {}{} {}\n", paint(place, Colour::bold),
                                 paint(fmt::format("{}:", name_of(finding.severity)), colour_of(finding.severity)),
                                 finding.key.empty() ? "" : finding.key + ": ", line.mask.applied_to(finding.message),
                                 paint("[" + finding.code + "]", Colour::faint));
  // The line of a secret is not repeated: a cut might leave a part that could not be masked.
  if (placed && finding.severity != Severity::note && !is_within(finding.code, "secret"))
    text += excerpt(finding, line.text);
  if (!finding.hint.empty())
    text += fmt::format("  {} {}\n", paint("hint:", Colour::cyan), line.mask.applied_to(finding.hint));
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
