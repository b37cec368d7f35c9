#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/progress.hpp"
#include "core/base/text.hpp"
#include "core/config/value.hpp"
#include "job/mask.hpp"

namespace sortie::cli {

enum class Stream { out, err };
enum class Colour { red, green, yellow, cyan, bold, faint };

bool is_terminal(Stream stream);

/// The terminal. Results go to standard output, and progress and findings to standard error.
class Console final : public Progress {
 public:
  explicit Console(bool json) : json_(json) {}

  [[nodiscard]] bool json() const { return json_; }

  /// The text with its secrets masked, and with no control character but tab and line feed.
  [[nodiscard]] std::string safe(std::string_view text) const;
  /// Text for people, made `safe`.
  void print(std::string_view text, Stream stream = Stream::out);
  void print_json(const Value& value);
  /// A piece of a result that programs read, untouched.
  void print_data(std::string_view bytes) { write(bytes, Stream::out); }
  /// A job's own bytes, untouched: to standard output, or to standard error under `--json`.
  void print_log(std::string_view bytes);
  [[nodiscard]] bool logs_go_to_terminal() const;
  /// Columns as wide as their cells; the first row is the heading.
  void print_table(std::vector<Strings> rows);
  /// Each value behind its label, unless it is empty.
  void print_rows(const Named<std::string>& rows);

  /// Keeps a value that looks like a secret out of all later text.
  void hide(std::string secret) { mask_.hide(std::move(secret)); }
  job::Mask& mask() { return mask_; }
  /// The run that this command has started, which its JSON names even if the command then fails.
  void note_run(Value report) { run_ = std::move(report); }
  [[nodiscard]] const Value& noted_run() const { return run_; }
  /// The text in colour, for `print`, if that stream is a terminal and NO_COLOR is not set.
  [[nodiscard]] static std::string paint(std::string_view text, Colour colour, Stream stream);

  void say(std::string_view line) override;
  void bytes(std::string_view label, std::uint64_t done, std::uint64_t total) override;
  void output(std::string_view bytes) override;

 private:
  void write(std::string_view bytes, Stream stream);

  bool json_;
  job::Mask mask_;
  std::string cut_character_;  ///< the first bytes of a UTF-8 character that a tool has not finished writing
  Value run_;
  std::mutex mutex_;
  bool bar_shown_ = false;
  std::atomic<bool> line_open_ = false;  ///< the last thing on the terminal did not end its line
  std::int64_t bar_step_ = -1;
};

}  // namespace sortie::cli
