#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/config/value.hpp"

namespace sortie::hyperpod {

/// A key of the launcher's, and the job key that means the same. Both are dotted.
struct Renaming {
  std::string_view from;
  std::string_view to;
};

/// The launcher's resolved settings, as they are moved into a job. Any that is never taken had no effect.
class Settings {
 public:
  Settings(Value resolved, Findings& findings) : rest_(std::move(resolved)), findings_(&findings) {}

  [[nodiscard]] const Value& peek(std::string_view key) const;
  /// Null when it is absent. Lists and maps lose their nulls, by which the launcher's files say "none".
  Value take(std::string_view key);
  /// The same for a value that must be of one kind. Another is a finding, and reads as null.
  Value take(std::string_view key, Value::Kind kind);
  /// Moves each setting below `parent` to its job key.
  void rename(std::string_view parent, std::span<const Renaming> table);

  /// Sets a dotted key of the job, unless the value is null.
  void put(std::string_view key, const Value& value);
  /// Adds to a list of the job.
  void append(std::string_view key, const Value& item);
  [[nodiscard]] Value& job() { return job_; }

  void report(Finding finding) { findings_->push_back(std::move(finding)); }
  /// A warning for each setting that nothing has taken.
  void report_rest();

 private:
  Value rest_;
  Value job_ = Value::map();
  Findings* findings_;
};

/// The value, placed where `origin` was written.
Value placed_at(const Value& origin, Value value);

}  // namespace sortie::hyperpod
