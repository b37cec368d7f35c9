#include "cli/console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/base/encoding.hpp"
#include "core/base/environment.hpp"
#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/config/json.hpp"

namespace sortie::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

int descriptor_of(Stream stream) { return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO; }

void write_all(std::string_view bytes, Stream stream) {
  while (!bytes.empty()) {
    const auto count = ::write(descriptor_of(stream), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor_of(stream), .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      if (stream == Stream::err) return;  // a failure of standard error cannot be reported anywhere
      throw system_error("write to", "standard output");
    }
  }
}

/// Stands for the escape character in our own colours until they are printed. It is random so that no job can write it.
const std::string& colour_mark() {
  static const std::string mark = "\x1b" + random_word(16);
  return mark;
}

/// Writes each control character but tab and line feed as `\xNN`, so that a terminal does not obey it.
std::string without_controls(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t character = take_character(text).value_or(static_cast<unsigned char>(before.front()));
    if (character == '\r' && text.starts_with('\n')) continue;
    if ((character < ' ' && character != '\t' && character != '\n') || (character >= 0x7F && character <= 0x9F)) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned>(character));
    } else {
      shown += before.substr(0, before.size() - text.size());
    }
  }
  return shown;
}

/// The length of `bytes` without an incomplete UTF-8 character at its end.
std::size_t whole_characters(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, bytes.size()); ++back) {
    const auto length = std::countl_one(static_cast<unsigned char>(bytes[bytes.size() - back]));
    if (length != 1) return bytes.size() - (std::cmp_greater(length, back) ? back : 0);
  }
  return bytes.size();
}

}  // namespace

bool is_terminal(Stream stream) { return ::isatty(descriptor_of(stream)) == 1 && variable("TERM") != "dumb"; }

void Console::write(std::string_view bytes, Stream stream) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(bar_shown_, false)) write_all(erase_line, Stream::err);
  write_all(bytes, stream);
  if (!bytes.empty()) line_open_ = !bytes.ends_with('\n');
}

std::string Console::safe(std::string_view text) const { return without_controls(mask_.applied_to(text)); }

void Console::print(std::string_view text, Stream stream) {
  std::string shown = line_open_ && stream == Stream::err ? "\n" : "";
  while (text.contains('\x1b') && text.contains(colour_mark())) {
    const auto mark = text.find(colour_mark());
    const auto code = mark + colour_mark().size();
    const auto end = std::min(text.find('m', code), text.size() - 1) + 1;
    shown.append(safe(text.substr(0, mark))).append("\x1b").append(text.substr(code, end - code));
    text.remove_prefix(end);
  }
  write(shown + safe(text), stream);
}

void Console::print_json(const Value& value) {
  write(config::to_json(value, config::JsonStyle::pretty) + "\n", Stream::out);
}

bool Console::logs_go_to_terminal() const { return ::isatty(descriptor_of(json_ ? Stream::err : Stream::out)) == 1; }

void Console::print_log(std::string_view bytes) { write(bytes, json_ ? Stream::err : Stream::out); }

void Console::print_table(std::vector<Strings> rows) {
  std::vector<std::size_t> widths;
  for (auto& row : rows) {
    for (auto& cell : row) cell = safe(cell);
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], character_count(row[column]));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += row[column] + std::string(widths[column] - character_count(row[column]) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    table += (table.empty() ? paint(line, Colour::bold, Stream::out) : line) + "\n";
  }
  print(table);
}

void Console::print_rows(const Named<std::string>& rows) {
  std::size_t width = 0;
  for (const auto& [label, value] : rows) width = std::max(width, label.size() + 2);
  for (const auto& [label, value] : rows) {
    if (!value.empty())
      print(fmt::format("{:<{}}{}\n", label, width, replace_all(trim(value), "\n", "\n" + std::string(width, ' '))));
  }
}

std::string Console::paint(std::string_view text, Colour colour, Stream stream) {
  constexpr std::array codes{"1;31", "1;32", "1;33", "36", "1", "2"};
  if (variable("NO_COLOR") || !is_terminal(stream)) return std::string(text);
  return fmt::format("{0}[{1}m{2}{0}[0m", colour_mark(), codes.at(std::to_underlying(colour)), text);
}

void Console::say(std::string_view line) {
  print(fmt::format("{} {}\n", paint("sortie:", Colour::faint, Stream::err), line), Stream::err);
}

void Console::bytes(std::string_view label, std::uint64_t done, std::uint64_t total) {
  constexpr std::uint64_t worth_a_bar = 4'000'000;
  constexpr std::size_t width = 25;
  if (total < worth_a_bar || !is_terminal(Stream::err)) return;
  const auto percent = static_cast<std::int64_t>(std::min(done, total) * 100 / total);
  const std::scoped_lock lock(mutex_);
  if (std::exchange(bar_step_, percent) == percent) return;
  bar_shown_ = done < total;
  const std::string filled(static_cast<std::size_t>(percent) * width / 100, '#');
  const auto bar =
      fmt::format("{} [{:<{}}] {} of {}", safe(label), filled, width, human_bytes(done), human_bytes(total));
  write_all(std::string(erase_line) + (bar_shown_ ? bar : ""), Stream::err);
}

void Console::output(std::string_view bytes) {
  std::string text;
  {
    const std::scoped_lock lock(mutex_);
    text = cut_character_.append(bytes);
    cut_character_.erase(0, whole_characters(text));
    text.resize(text.size() - cut_character_.size());
  }
  write(safe(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n")), Stream::err);
}

}  // namespace sortie::cli
