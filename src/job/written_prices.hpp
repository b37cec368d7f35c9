#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "core/config/resolve.hpp"

namespace sortie::job {

inline constexpr std::string_view price_key = "price_per_hour";

/// Follows a job's layers, to know which instance types each `price_per_hour` was written for.
class WrittenPrices {
 public:
  /// Takes the unresolved job as it is after one more layer.
  void add_layer(const Value& job, config::ResolveOptions options);
  /// Says that the last `count` layers were written with another job in mind, such as a fallback's first choice.
  void share_last_layers(std::size_t count, const WrittenPrices& other);
  /// The last price that was written for the types that the job ends with. Null when there is none.
  [[nodiscard]] Value price() const;

 private:
  struct Layer {
    Value price;
    std::vector<Position> places;  ///< of the price, and of each value that it refers to
    std::set<std::string> types;
  };

  std::vector<Layer> layers_;
  std::set<std::string> last_types_;
};

}  // namespace sortie::job
