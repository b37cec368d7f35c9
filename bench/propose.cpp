// Sortie's proposer alone, for regrets.py. The first line of input is a space as a run folder stores it. Each further
// line is `{loss, draw}`: the last trial's loss, or null where it diverged, and whether the next is just drawn. It is
// answered with the next trial's values.
#include <iostream>

#include "core/config/json.hpp"
#include "core/search/proposer.hpp"
#include "core/search/space.hpp"

int main() try {
  using namespace sortie;
  std::string line;
  std::getline(std::cin, line);
  const auto space = search::Space::from_stored(config::parse_json(line).value_or(Value()));
  std::vector<search::Trial> trials;
  while (std::getline(std::cin, line)) {
    const Value told = config::parse_json(line).value_or(Value());
    if (!trials.empty() && told["loss"].is_number()) trials.back().loss = told["loss"].number();
    const auto point = told["draw"].boolean() ? search::draw(space.cube(), space.seed, trials.size())
                                              : search::propose(space.cube(), space.seed, trials.size(), trials);
    trials.push_back({.point = point, .has_ended = true});
    std::cout << config::to_json(space.values_at(point)) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
