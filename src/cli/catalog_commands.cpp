#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/base/error.hpp"
#include "core/catalog/images.hpp"
#include "core/catalog/instances.hpp"
#include "core/catalog/regions.hpp"

namespace sortie::cli {
namespace {

using enum Parameter::Takes;

/// What a look-up found, as a table and as JSON.
struct Listing {
  std::vector<Strings> rows;  ///< the heading first
  Value values = Value::list();
};

Exit show(const Listing& listing, std::string_view noun, Console& console) {
  if (console.json()) {
    console.print_json(listing.values);
  } else if (listing.values.size() == 0) {
    console.say(fmt::format("no {} matches", noun));
  } else {
    console.print_table(listing.rows);
  }
  return Exit::fine;
}

std::int64_t least_of(const Arguments& arguments, const std::string& option) {
  const auto given = arguments.one(option).value_or("0");
  const auto number = parse_integer(given).value_or(-1);
  if (number >= 0) return number;
  throw input_error("cli.usage", fmt::format("{} {} is not a whole number", option, given),
                    fmt::format("write it as {} 8", option));
}

Value instance_value(const catalog::Instance& instance) {
  const auto known = [&](const Value& value) { return instance.described ? value : Value(); };
  return Value::map({{"instance_type", instance.type},
                     {"family", instance.family},
                     {"vcpus", known(instance.vcpus)},
                     {"memory_gib", known(instance.memory_gib)},
                     {"accelerator", instance.accelerator.empty() ? Value() : Value(instance.accelerator)},
                     {"accelerator_memory_gib", known(instance.accelerator_memory_gib)},
                     {"gpus", known(instance.gpus)},
                     {"neuron_chips", known(instance.neuron_chips)},
                     {"neuron_cores", known(instance.neuron_cores)},
                     {"efa_interfaces", known(instance.efa_interfaces)},
                     {"nvme_gb", known(instance.nvme_gb)}});
}

Strings instance_row(const catalog::Instance& instance) {
  const auto cell = [&](double amount, std::string_view unit = {}) -> std::string {
    if (!instance.described) return "?";
    return amount == 0 ? "-" : fmt::format("{:g}{}", amount, unit);
  };
  const int chips = instance.gpus + instance.neuron_chips;
  return {std::string(instance.type),
          cell(instance.vcpus),
          cell(instance.memory_gib, " GiB"),
          cell(chips, fmt::format(" x {}", instance.accelerator)),
          cell(instance.accelerator_memory_gib, " GiB"),
          cell(instance.devices()),
          cell(instance.efa_interfaces),
          cell(instance.nvme_gb, " GB")};
}

bool has_word(const catalog::Instance& instance, const std::string& word) {
  return instance.type.contains(word) || lower(instance.accelerator).contains(word) ||
         catalog::processor_of(instance.type) == word;
}

Exit instances(const Arguments& arguments, Console& console) {
  const auto words = arguments.all("WORD");
  const auto devices = least_of(arguments, "--min-devices");
  const auto memory = static_cast<double>(least_of(arguments, "--min-accelerator-memory"));
  std::vector<catalog::Instance> found;
  for (const auto& instance : catalog::all_instances()) {
    if (instance.devices() < devices || instance.accelerator_memory_gib < memory) continue;
    if (arguments.has("--efa") && instance.efa_interfaces == 0) continue;
    if (std::ranges::all_of(words, [&](const auto& word) { return has_word(instance, lower(word)); })) {
      found.push_back(instance);
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& instance) { return std::tuple(instance.family, instance.vcpus); });

  Listing listing{{{"TYPE", "VCPUS", "MEMORY", "ACCELERATORS", "EACH", "DEVICES", "EFA", "NVME"}}};
  for (const auto& instance : found) {
    listing.rows.push_back(instance_row(instance));
    listing.values.push(instance_value(instance));
  }
  return show(listing, "instance type", console);
}

bool has_word(const catalog::ImageQuery& image, const std::string& word) {
  // 2.1 finds 2.1.0, but neither 1.12.1 nor 2.10.0.
  return is_within(image.version, word) || is_within(image.base, word) || image.py_version == word ||
         image.processor == word || image.framework.contains(word) || image.scope.contains(word);
}

/// One for each Python and processor of the row.
std::vector<catalog::ImageQuery> variants_of(const catalog::Image& image, const std::string& region) {
  const auto or_blank = [](const Strings& choices) { return choices.empty() ? Strings{""} : choices; };
  std::vector<catalog::ImageQuery> variants;
  for (const auto& python : or_blank(image.pythons)) {
    for (const auto& processor : or_blank(image.processors)) {
      variants.push_back({.framework = std::string(image.framework),
                          .scope = std::string(image.scope),
                          .version = std::string(image.version),
                          .base = std::string(image.base),
                          .py_version = python,
                          .processor = processor,
                          .region = region});
    }
  }
  return variants;
}

void add_image(Listing& listing, const catalog::ImageQuery& image, const std::string& uri) {
  const Named<std::string> fields{{"framework", image.framework},
                                  {"scope", image.scope},
                                  {"version", image.version},
                                  {"base", image.base},
                                  {"py_version", image.py_version},
                                  {"processor", image.processor},
                                  {"uri", uri}};
  Strings& row = listing.rows.emplace_back();
  Value& value = listing.values.push(Value::map());
  for (const auto& [name, text] : fields) {
    if (name != "uri" || !text.empty()) row.push_back(text.empty() ? "-" : text);
    value.set(name, text.empty() ? Value() : Value(text));
  }
}

Exit images(const Arguments& arguments, Console& console) {
  const auto words = arguments.all("WORD");
  const auto region = arguments.one("--region");
  if (region && !catalog::is_region_name(*region)) {
    throw input_error("cli.usage", "--region " + *region + " is not a region", "write it as us-west-2");
  }
  Listing listing{{{"FRAMEWORK", "SCOPE", "VERSION", "BASE", "PYTHON", "PROCESSOR"}}};
  if (region) listing.rows.front().emplace_back("URI");
  for (const auto& row : catalog::all_images()) {
    for (const auto& image : variants_of(row, region.value_or(""))) {
      if (!std::ranges::all_of(words, [&](const auto& word) { return has_word(image, lower(word)); })) continue;
      if (!region) {
        add_image(listing, image, "");
      } else if (const auto found = catalog::find_image(image)) {
        add_image(listing, image, found->uri);
      }
    }
  }
  return show(listing, region ? "image in " + *region : "image", console);
}

}  // namespace

std::vector<CommandSpec> catalog_commands() {
  return {
      {"images",
       "List the container images that AWS publishes",
       "sortie images pytorch training 2.5 --region us-west-2",
       {{"WORD", many, "Keep those with this framework, scope, version, Python or processor"},
        {"--region", one, "Keep those in this region, and show their URIs", "REGION"}},
       images},
      {"instances",
       "List the instance types, with their devices and memory",
       "sortie instances gpu --min-devices 8 --efa",
       {{"WORD", many, "Keep those with this in their name or accelerator, or of this kind: cpu, gpu, trn"},
        {"--min-devices", one, "Keep those with this many GPUs or Neuron cores, or more", "N"},
        {"--min-accelerator-memory", one, "Keep those with this much on each GPU or Neuron chip, or more", "GIB"},
        {"--efa", nothing, "Keep those with an Elastic Fabric Adapter"}},
       instances},
  };
}

}  // namespace sortie::cli
