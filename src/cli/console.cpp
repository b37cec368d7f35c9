#include "cli/console.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "config/json.hpp"

namespace sortie::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

int descriptor_of(Stream stream) { return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO; }

bool is_terminal(Stream stream) { return ::isatty(descriptor_of(stream)) == 1 && variable("TERM") != "dumb"; }

void write_all(std::string_view bytes, Stream stream) {
  while (!bytes.empty()) {
    const auto count = ::write(descriptor_of(stream), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor_of(stream), .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      if (stream == Stream::err) return;  // there is nowhere left to say so
      throw system_error("write to", "standard output");
    }
  }
}

/// As it is, line by line, and quoted for a shell, YAML and JSON, which a request may hold within one another.
Strings spellings_of(std::string secret) {
  constexpr int deepest_quoting = 3;
  constexpr std::size_t shortest_line = 8;
  Strings all = split(secret, '\n');
  std::erase_if(all, [&](const std::string& line) { return line.size() < shortest_line || line == secret; });
  all.push_back(std::move(secret));
  for (int depth = 0; depth < deepest_quoting; ++depth) {
    for (const std::string& text : Strings(all)) {
      const std::string json = config::to_json(text);
      const std::string ascii = config::to_json(text, config::JsonStyle::python);
      for (const std::string& quoted : {replace_all(text, "'", R"('\'')"), replace_all(text, "'", "''"),
                                        json.substr(1, json.size() - 2), ascii.substr(1, ascii.size() - 2)}) {
        if (!std::ranges::contains(all, quoted)) all.push_back(quoted);
      }
    }
  }
  return all;
}

}  // namespace

void Console::write(std::string_view bytes, Stream stream) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(bar_shown_, false)) write_all(erase_line, Stream::err);
  write_all(bytes, stream);
  if (!bytes.empty()) line_open_ = !bytes.ends_with('\n');
}

void Console::print(std::string_view text, Stream stream) {
  std::string shown(text);
  for (const auto& secret : hidden_) shown = replace_all(shown, secret, "********");
  if (line_open_ && stream == Stream::err) shown.insert(0, "\n");
  write(shown, stream);
}

void Console::print_json(const Value& value) {
  write(config::to_json(value, config::JsonStyle::pretty) + "\n", Stream::out);
}

void Console::print_log(std::string_view bytes) { write(bytes, json_ ? Stream::err : Stream::out); }

void Console::print_table(const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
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

void Console::hide(std::string secret) {
  if (std::ranges::contains(hidden_, secret)) return;
  hidden_.append_range(spellings_of(std::move(secret)));
  // A secret within another must not leave the rest of that one to be seen.
  std::ranges::stable_sort(hidden_, std::greater(), [](const std::string& text) { return text.size(); });
}

std::string Console::paint(std::string_view text, Colour colour, Stream stream) {
  constexpr std::array codes{"1;31", "1;32", "1;33", "36", "1", "2"};
  if (variable("NO_COLOR") || !is_terminal(stream)) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(std::to_underlying(colour)), text);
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
  const auto bar = fmt::format("{} [{:<{}}] {} of {}", label, filled, width, human_bytes(done), human_bytes(total));
  write_all(std::string(erase_line) + (bar_shown_ ? bar : ""), Stream::err);
}

void Console::output(std::string_view bytes) { write(bytes, Stream::err); }

}  // namespace sortie::cli
