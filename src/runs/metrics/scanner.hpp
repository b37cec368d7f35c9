#pragma once

#include <vector>

#include "job/metrics/definitions.hpp"
#include "job/metrics/pattern.hpp"
#include "runs/metrics/lines.hpp"
#include "runs/metrics/readings.hpp"

namespace sortie::metrics {

/// What one job's log held.
struct Measurements {
  Named<std::size_t> series;  ///< each metric's series number in the `Readings`
  /// For the user: why a metric may lack values.
  Strings notes;

  [[nodiscard]] std::optional<std::size_t> series_of(const std::string& name) const;
};

/// Applies definitions to the lines of one job's log. Each takes the first match in a line.
class Scanner {
 public:
  Scanner(const Definitions& definitions, Readings& readings);

  void read(const Line& line);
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

  Readings& readings_;
  Measurements found_;
  std::vector<Probe> probes_;
};

}  // namespace sortie::metrics
