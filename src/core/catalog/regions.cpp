#include "core/catalog/regions.hpp"

#include "core/catalog/table.hpp"

namespace sortie::catalog {

Partition partition_of(std::string_view region) {
  static const Table table(partitions_tsv());
  const Table::Row* best = table.find("region_prefix", "");
  for (const auto& row : table.rows()) {
    const auto prefix = row["region_prefix"];
    if (region.starts_with(prefix) && prefix.size() > (*best)["region_prefix"].size()) best = &row;
  }
  return {.name = (*best)["partition"], .dns_suffix = (*best)["dns_suffix"], .global_region = (*best)["global_region"]};
}

bool is_region_name(std::string_view text) {
  return !text.empty() && is_made_of_alnum(text, "-") && text == lower(text) && !text.starts_with('-') &&
         !text.ends_with('-');
}

bool has_debugger(std::string_view region) {
  static const Table table(without_debugger_tsv());
  return table.find("region", region) == nullptr;
}

}  // namespace sortie::catalog
