#include "runs/metrics/readings.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <queue>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/interrupt.hpp"

namespace sortie::metrics {

/// Reads one track: first the part in the temporary file, then the part in memory.
class Readings::Cursor {
 public:
  Cursor(const Track& track, const Descriptor& file) : track_(&track), file_(&file) { refill(); }

  [[nodiscard]] bool done() const { return ahead_.empty(); }
  [[nodiscard]] std::int64_t time() const { return ahead_.front().time; }

  Reading take() {
    const auto [time, value, step] = ahead_.front();
    ahead_ = ahead_.subspan(1);
    if (ahead_.empty()) refill();
    return {time == 0 ? std::nullopt : std::optional(Time(Milliseconds(time))), value, track_->node,
            step < 0 ? std::nullopt : std::optional(step)};
  }

 private:
  void refill() {
    constexpr std::size_t at_once = 1024;
    throw_if_interrupted();
    if (extent_ >= track_->spilled.size()) {
      if (extent_++ == track_->spilled.size()) ahead_ = track_->held;
      return;
    }
    const auto [start, count] = track_->spilled[extent_];
    buffer_.resize(std::min(at_once, count - taken_));
    const std::size_t bytes = buffer_.size() * sizeof(Packed);
    const auto place = static_cast<off_t>((start + taken_) * sizeof(Packed));
    if (std::cmp_not_equal(::pread(file_->number(), buffer_.data(), bytes, place), bytes))
      throw system_error("read", "a temporary file");
    taken_ = (taken_ + buffer_.size()) % count;
    if (taken_ == 0) ++extent_;
    ahead_ = buffer_;
  }

  const Track* track_;
  const Descriptor* file_;
  std::size_t extent_ = 0;
  std::size_t taken_ = 0;
  std::vector<Packed> buffer_;
  std::span<const Packed> ahead_;
};

void Readings::add(std::size_t series, int source, const Reading& reading) {
  Track& track = series_[series].tracks[source];
  track.node = reading.node;
  track.held.push_back(
      {reading.time.value_or(Time()).time_since_epoch().count(), reading.value, reading.step.value_or(-1)});
  has_steps_ = has_steps_ || reading.step;
  ++series_[series].count;
  if (++held_ >= most_held_) spill();
}

std::map<int, std::size_t> Readings::counts_by_node(std::size_t series) const {
  std::map<int, std::size_t> counts;
  for (const auto& [source, track] : series_[series].tracks) {
    counts[track.node] += track.held.size();
    for (const Extent& extent : track.spilled) counts[track.node] += extent.count;
  }
  return counts;
}

void Readings::spill() {
  if (!file_) {
    // Unlinked at once, so that no file is left behind however this process ends.
    const TemporaryFolder folder;
    file_ = Descriptor::open(folder.path() / "readings", O_RDWR | O_CREAT);
  }
  for (Series& series : series_) {
    for (auto& [source, track] : series.tracks) {
      if (track.held.empty()) continue;
      const std::vector<Packed> leaving = std::exchange(track.held, {});
      file_.write({reinterpret_cast<const char*>(leaving.data()), leaving.size() * sizeof(Packed)});
      track.spilled.push_back({spilled_, leaving.size()});
      spilled_ += leaving.size();
    }
  }
  held_ = 0;
}

void Readings::for_each(std::size_t series, const std::function<void(const Reading&)>& visit) const {
  using Turn = std::pair<std::int64_t, std::size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  std::vector<Cursor> cursors;
  cursors.reserve(series_[series].tracks.size());
  for (const auto& [source, track] : series_[series].tracks) {
    const Cursor& cursor = cursors.emplace_back(track, file_);
    turns.emplace(cursor.time(), cursors.size() - 1);
  }
  while (!turns.empty()) {
    const std::size_t index = turns.top().second;
    turns.pop();
    Cursor& cursor = cursors[index];
    while (!cursor.done() && (turns.empty() || Turn(cursor.time(), index) < turns.top())) visit(cursor.take());
    if (!cursor.done()) turns.emplace(cursor.time(), index);
  }
}

}  // namespace sortie::metrics
