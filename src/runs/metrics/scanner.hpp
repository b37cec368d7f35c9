#pragma once

#include <map>
#include <vector>

#include "job/metrics/definitions.hpp"
#include "job/metrics/pattern.hpp"
#include "runs/metrics/lines.hpp"
#include "runs/metrics/readings.hpp"
#include "runs/metrics/recogniser.hpp"

namespace sortie::metrics {

/// What one job's log held.
struct Measurements {
  Named<std::size_t> series;  ///< each metric's series number in the `Readings`
  /// For the user: why a metric may lack values.
  Strings notes;

  [[nodiscard]] Strings names() const;
  [[nodiscard]] std::optional<std::size_t> series_of(const std::string& name) const;
};

/// What to look for in one job's log.
struct Search {
  Definitions definitions;  ///< each takes the first match in a line
  bool finds_usual = false;
  std::optional<Objective> objective;
};

/// By the job's own keys.
Search search_for(const Value& job);

/// Reads the metrics in the lines of one job's log.
class Scanner {
 public:
  Scanner(Search search, Readings& readings);

  void read(const Line& line);
  [[nodiscard]] const Measurements& so_far() const { return found_; }
  Measurements finish() &&;

 private:
  struct Probe {
    Pattern pattern;
    std::string name;
    std::size_t series = 0;
    std::size_t costly_lines = 0;
    std::size_t non_numbers = 0;
    std::string first_non_number;
  };

  void add_usual(const std::string& name, int source, const Reading& reading);

  Search search_;
  Readings& readings_;
  Measurements found_;
  std::vector<Probe> probes_;
  std::map<int, Recogniser> recognisers_;  ///< by source
  std::map<std::string, std::size_t> usual_series_;
  bool has_too_many_ = false;
};

}  // namespace sortie::metrics
