#include "core/catalog/instances.hpp"

#include <algorithm>
#include <vector>

#include "core/base/text.hpp"
#include "core/catalog/table.hpp"

namespace sortie::catalog {
namespace {

std::string_view bare(std::string_view type) { return type.starts_with("ml.") ? type.substr(3) : type; }

std::string_view size_of(std::string_view type) { return type.substr(type.rfind('.') + 1); }

Instance instance_from(const Table::Row& row) {
  const auto count = [&](std::string_view column) { return static_cast<int>(row.integer(column).value_or(0)); };
  const auto accelerator = row["accelerator"];
  const int cores = count("neuron_cores");
  return {
      .type = row["instance_type"],
      .family = family_of(row["instance_type"]),
      .described = !accelerator.empty(),
      .vcpus = count("vcpus"),
      .memory_gib = row.number("memory_gib").value_or(0),
      .accelerator = accelerator == "none" ? std::string_view() : accelerator,
      .accelerator_memory_gib = row.number("accelerator_memory_gib").value_or(0),
      .gpus = cores > 0 ? 0 : count("accelerators"),
      .neuron_chips = cores > 0 ? count("accelerators") : 0,
      .neuron_cores = accelerator == "AWS Trainium2" ? cores / 2 : cores,
      .physical_neuron_cores = cores,
      .efa_interfaces = count("efa_interfaces"),
      .nvme_gb = count("nvme_gb"),
  };
}

// AWS names a family with letters, then a generation, then more: g5, trn1n, p6-b200.
bool could_be_new_family(std::string_view family) {
  const auto generation = family.find_first_of("0123456789");
  if (generation == 0 || generation == std::string_view::npos || family != lower(family)) return false;
  const auto stem = family.substr(0, family.find('-'));
  if (std::ranges::adjacent_find(stem, [](char a, char b) { return a == b && a > '9'; }) != stem.end()) return false;
  // The letters of a known family in another order, as p4ed for p4de.
  return std::ranges::none_of(all_instances(), [&](const Instance& known) {
    return known.family != family && std::ranges::is_permutation(known.family, family);
  });
}

bool could_be_new_size(std::string_view size) {
  if (std::ranges::contains(all_instances(), size, [](const Instance& known) { return size_of(known.type); }))
    return true;
  if (size == "metal" || size.starts_with("metal-") || size == "small" || size == "micro" || size == "nano")
    return true;
  constexpr std::string_view unit = "xlarge";
  if (!size.ends_with(unit)) return false;
  const auto multiple = parse_integer(size.substr(0, size.size() - unit.size())).value_or(0);
  return multiple == 3 || multiple == 6 || (multiple > 0 && multiple % 4 == 0);
}

std::string nearest_type(std::string_view type) {
  Strings known;
  for (const auto& instance : all_instances()) known.emplace_back(bare(instance.type));
  const auto close = nearest(bare(type), known);
  return close.empty() ? "" : "ml." + close.front();
}

}  // namespace

std::span<const Instance> all_instances() {
  static const auto instances = [] {
    const Table table(instances_tsv());
    std::vector<Instance> all;
    for (const auto& row : table.rows()) all.push_back(instance_from(row));
    return all;
  }();
  return instances;
}

const Instance* find_instance(std::string_view type) {
  const auto all = all_instances();
  const auto found = std::ranges::find(all, bare(type), [](const Instance& known) { return bare(known.type); });
  return found == all.end() ? nullptr : &*found;
}

const Instance* only_size_of(std::string_view family) {
  const auto all = all_instances();
  if (std::ranges::count(all, bare(family), &Instance::family) != 1) return nullptr;
  return &*std::ranges::find(all, bare(family), &Instance::family);
}

std::string_view family_of(std::string_view type) {
  type = bare(type);
  const bool well_formed = std::ranges::count(type, '.') == 1 && is_made_of_alnum(type, ".-") && !type.ends_with('.');
  return well_formed ? type.substr(0, type.find('.')) : std::string_view();
}

std::string_view processor_of(std::string_view type) {
  const auto family = family_of(type);
  if (family.starts_with("trn")) return "trn";
  return type == "local_gpu" || family.starts_with('g') || family.starts_with('p') ? "gpu" : "cpu";
}

bool is_graviton(std::string_view type) {
  // A `g` straight after the generation marks AWS's own Arm processor: c7g, m6gd.
  const auto family = family_of(type);
  const auto generation = family.find_last_of("0123456789", family.find('-'));
  return processor_of(type) == "cpu" && generation != std::string_view::npos &&
         family.substr(generation + 1).starts_with('g');
}

InstanceVerdict judge_instance(std::string_view type) {
  using enum InstanceVerdict::Kind;
  if (find_instance(type) != nullptr) return {};
  auto close = nearest_type(type);
  const auto family = family_of(type);
  if (family.empty()) return {.kind = malformed, .nearest = std::move(close)};
  if (could_be_new_family(family) && could_be_new_size(size_of(type)))
    return {.kind = unlisted, .nearest = std::move(close)};
  return {.kind = close.empty() ? unlisted : typo, .nearest = std::move(close)};
}

}  // namespace sortie::catalog
