#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/config/read.hpp"
#include "prepare/recipe/steps.hpp"

namespace sortie::recipe {

std::string_view common_yaml();
std::string_view own_yaml();
std::string_view adapter_yaml();
std::string_view nemo_yaml();
std::string_view neuron_yaml();
std::string_view llmft_yaml();
std::string_view verl_yaml();
std::string_view checkpointless_yaml();
std::string_view nova_yaml();
std::string_view evaluation_yaml();

namespace {

template <auto rows>
const Value& parsed_table() {
  static const Value table = config::parse({.name = "families", .text = std::string(common_yaml()).append(rows())});
  return table;
}

struct TableFile {
  std::string_view name;
  const Value& (*table)();
};

constexpr std::array table_files{
    TableFile{"own", parsed_table<own_yaml>},
    TableFile{"adapter", parsed_table<adapter_yaml>},
    TableFile{"nemo", parsed_table<nemo_yaml>},
    TableFile{"neuron", parsed_table<neuron_yaml>},
    TableFile{"llmft", parsed_table<llmft_yaml>},
    TableFile{"verl", parsed_table<verl_yaml>},
    TableFile{"checkpointless", parsed_table<checkpointless_yaml>},
    TableFile{"nova", parsed_table<nova_yaml>},
    TableFile{"evaluation", parsed_table<evaluation_yaml>},
};

const Value& no_table() {
  static const Value none;
  return none;
}

}  // namespace

const Value& family_table(std::string_view family) {
  const auto* file = std::ranges::find(table_files, family.substr(0, family.find('-')), &TableFile::name);
  return file == table_files.end() ? no_table() : file->table();
}

const Value& row_for(std::string_view family, std::string_view backend) {
  for (const Value& row : family_table(family)["rows"].items()) {
    if (row["family"].text() == family && std::ranges::contains(row["backends"].texts(), backend)) return row;
  }
  return no_table();
}

Strings backends_of(std::string_view family) {
  Strings engines;
  for (const Value& row : family_table(family)["rows"].items()) {
    if (row["family"].text() == family) engines.append_range(row["backends"].texts());
  }
  return engines;
}

}  // namespace sortie::recipe
