#include "cli/metric_text.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "cli/run_text.hpp"
#include "core/config/json.hpp"

namespace sortie::cli {
namespace {

constexpr std::size_t chart_points = 1000;

std::size_t chart_width() {
  winsize size{};
  const bool is_known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return is_known ? std::clamp<std::size_t>(size.ws_col - 1, 40, 120) : 79;
}

std::string figure(std::optional<double> value) { return value.transform(metrics::short_number).value_or("-"); }

metrics::Curve curve_for(const runs::MeasuredRun& run, const runs::MeasuredJob& job, const std::string& name,
                         std::size_t most_points) {
  const auto series = job.found.series_of(name);
  return series ? metrics::curve_of(run.readings, *series, most_points) : metrics::Curve();
}

void print_chart(const metrics::Curve& curve, Console& console) {
  if (curve.points.empty()) return console.print("  no line of the log has given a value\n");
  const auto& first = curve.points.front().reading.time;
  const auto& last = curve.points.back().reading.time;
  const auto& step = curve.points.back().reading.step;
  console.print(fmt::format("  last {}{}, lowest {}, highest {}; {}{}\n{}", figure(curve.last()),
                            step ? fmt::format(" at step {}", *step) : "", figure(curve.lowest), figure(curve.highest),
                            counted(curve.count, "reading"),
                            first && last ? " in " + human(std::chrono::round<Seconds>(*last - *first)) : "",
                            chart_of(curve, chart_width())));
}

void print_sparklines(const runs::MeasuredRun& run, const std::string& name, Console& console) {
  constexpr std::size_t sparkline_points = 96;
  std::vector<metrics::Curve> curves;
  double low = std::numeric_limits<double>::max();
  double high = -low;
  std::size_t count = 0;
  for (const auto& job : run.jobs) {
    const auto& curve = curves.emplace_back(curve_for(run, job, name, sparkline_points));
    low = std::min(low, curve.lowest.value_or(low));
    high = std::max(high, curve.highest.value_or(high));
    count = std::max(count, curve.count);
  }
  std::vector<Strings> rows{{"JOB", "VARIES", "CURVE", "LAST", "LOWEST", "HIGHEST"}};
  for (const auto& job : run.jobs) {
    const auto& curve = curves[job.index];
    rows.push_back({std::to_string(job.index), varied_text(job.varied), sparkline_of(curve, low, high, count),
                    figure(curve.last()), figure(curve.lowest), figure(curve.highest)});
  }
  console.print("\n");
  console.print_table(rows);
}

/// Buffered output, with its own number formatting, since there may be many millions of readings.
class Spool {
 public:
  explicit Spool(Console& console) : console_(console) {}

  Spool& operator<<(std::string_view text) {
    constexpr std::size_t piece = 1 << 18;
    held_ += text;
    if (held_.size() >= piece) flush();
    return *this;
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Spool& operator<<(Number number) {
    std::array<char, 32> digits{};
    return *this << std::string_view(digits.begin(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }

  void flush() {
    console_.print_data(held_);
    held_.clear();
  }

 private:
  Console& console_;
  std::string held_;
};

/// The last time's text is kept, since many readings share one.
class TimeText {
 public:
  explicit TimeText(std::string_view for_none) : for_none_(for_none) {}

  std::string_view operator()(std::optional<Time> time) {
    if (!time) return for_none_;
    if (std::exchange(last_, time) != time) text_ = fmt::format("{:.3f}", seconds_since_1970(*time));
    return text_;
  }

 private:
  std::string_view for_none_;
  std::optional<Time> last_;
  std::string text_;
};

/// A spreadsheet would take a cell that starts with one of these signs for a formula.
std::string csv_cell(std::string text) {
  if (text.starts_with('\t') || trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  return text.find_first_of(",;\t\"\r\n") == std::string::npos ? text : '"' + replace_all(text, "\"", "\"\"") + '"';
}

}  // namespace

void print_charts(const runs::MeasuredRun& run, Console& console) {
  for (const auto& name : run.names) {
    console.print((name == run.names.front() ? "" : "\n") + Console::paint(name, Colour::bold, Stream::out));
    if (run.is_sweep) {
      print_sparklines(run, name, console);
    } else {
      print_chart(curve_for(run, run.jobs.front(), name, chart_points), console);
    }
  }
}

void print_readings_as_json(const runs::MeasuredRun& run, Console& console) {
  Spool out(console);
  TimeText time_text("null");
  out << "{";
  for (const auto& name : run.names) {
    out << (name == run.names.front() ? "\n  " : ",\n  ") << config::to_json(name) << ": [";
    bool is_first = true;
    for (const auto& job : run.jobs) {
      const auto series = job.found.series_of(name);
      if (!series) continue;
      const std::string end = run.is_sweep ? fmt::format(R"(, "job": {}}})", job.index) : "}";
      run.readings.for_each(*series, [&](const metrics::Reading& reading) {
        out << (std::exchange(is_first, false) ? "\n" : ",\n") << R"(    {"time": )" << time_text(reading.time)
            << R"(, "value": )";
        (std::isfinite(reading.value) ? out << reading.value : out << config::to_json(reading.value));
        if (reading.step) out << R"(, "step": )" << *reading.step;
        out << end;
      });
    }
    out << (is_first ? "]" : "\n  ]");
  }
  (out << "\n}\n").flush();
}

void print_readings_as_csv(const runs::MeasuredRun& run, Console& console) {
  Spool out(console);
  TimeText time_text("");
  const std::string_view before_step = run.readings.has_steps() ? "," : "";
  out << (run.is_sweep ? "job," : "") << "metric,node,time,value" << (before_step.empty() ? "\n" : ",step\n");
  for (const auto& job : run.jobs) {
    for (const auto& [name, series] : job.found.series) {
      const std::string start =
          (run.is_sweep ? fmt::format("{},", job.index) : "") + csv_cell(console.safe(name)) + ",";
      run.readings.for_each(series, [&](const metrics::Reading& reading) {
        out << start << reading.node << "," << time_text(reading.time) << "," << reading.value << before_step;
        if (reading.step) out << *reading.step;
        out << "\n";
      });
    }
  }
  out.flush();
}

}  // namespace sortie::cli
