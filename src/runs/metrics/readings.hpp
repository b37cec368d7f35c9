#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/base/files.hpp"
#include "core/base/time.hpp"

namespace sortie::metrics {

/// One value of a metric.
struct Reading {
  std::optional<Time> time;  ///< empty where the log has no clock
  double value = 0;
  int node = 0;
  std::optional<std::int64_t> step;
};

/// Any number of readings of any number of series, in bounded memory: past `most_held` they move to a temporary file.
class Readings {
 public:
  Readings() = default;
  explicit Readings(std::size_t most_held) : most_held_(most_held) {}

  /// Returns the new series' number.
  std::size_t add_series() {
    series_.emplace_back();
    return series_.size() - 1;
  }

  /// `source` is any number that tells a job's logs apart. The readings of each must come in order of time.
  void add(std::size_t series, int source, const Reading& reading);

  [[nodiscard]] std::size_t count(std::size_t series) const { return series_[series].count; }
  [[nodiscard]] std::map<int, std::size_t> counts_by_node(std::size_t series) const;
  [[nodiscard]] bool has_steps() const { return has_steps_; }
  /// In order of time, across all sources.
  void for_each(std::size_t series, const std::function<void(const Reading&)>& visit) const;

 private:
  struct Packed {
    std::int64_t time;  ///< 0 for none
    double value;
    std::int64_t step;  ///< -1 for none
  };
  struct Extent {
    std::size_t start;
    std::size_t count;
  };
  struct Track {
    int node = 0;
    std::vector<Extent> spilled;
    std::vector<Packed> held;
  };
  struct Series {
    std::size_t count = 0;
    std::map<int, Track> tracks;
  };
  class Cursor;

  void spill();

  std::vector<Series> series_;
  std::size_t most_held_ = 1 << 19;
  std::size_t held_ = 0;
  std::size_t spilled_ = 0;
  bool has_steps_ = false;
  Descriptor file_;
};

}  // namespace sortie::metrics
