#include "core/catalog/images.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/catalog/instances.hpp"
#include "core/catalog/regions.hpp"
#include "core/catalog/table.hpp"

namespace sortie::catalog {
namespace {

using Part = NoImage::Part;
using Rows = std::vector<const Image*>;

const Table& registries() {
  static const Table table(registries_tsv());
  return table;
}

bool rule_allows(std::string_view rule, std::string_view region) {
  if (rule == "all") return true;
  return std::ranges::contains(split(rule.substr(rule.find(' ') + 1), ','), region) == rule.starts_with("only ");
}

std::string_view account_of(const Image& image, std::string_view region) {
  for (const auto& row : registries().rows()) {
    if (row["region"] == region && row["family"] == image.registries && rule_allows(image.region_rule, region))
      return row["account"];
  }
  return {};
}

std::string_view number_of(std::string_view base) {
  return base.substr(std::min(base.size(), base.find_first_of("0123456789")));
}

NoImage no_image(Part part, std::string message, Strings choices) {
  constexpr std::size_t newest = 10;
  const bool cut = part == Part::version && choices.size() > newest;
  auto hint = (cut ? "the newest are " : "there are images for ") +
              join(std::span(choices).first(cut ? newest : choices.size()), ", ");
  return {.part = part, .message = std::move(message), .hint = std::move(hint), .choices = std::move(choices)};
}

/// Narrows the catalog part by part, so that a refusal can name the first part that no remaining row has.
class Search {
 public:
  explicit Search(ImageQuery query) : query_(std::move(query)) {
    if (query_.processor.empty() && !query_.instance_type.empty())
      query_.processor = processor_of(query_.instance_type);
    if (query_.framework == "pytorch" && query_.scope == "training" && query_.processor == "trn")
      query_.framework = "pytorch-neuron";
    if (query_.framework == "pytorch" && query_.scope == "inference" && is_graviton(query_.instance_type))
      query_.scope = "inference_graviton";
    for (const auto& image : all_images()) {
      if (image.framework == query_.framework && image.scope == query_.scope) rows_.push_back(&image);
    }
  }

  std::expected<FoundImage, NoImage> run() {
    if (rows_.empty()) return std::unexpected(no_framework());
    for (const auto step : {&Search::by_version, &Search::by_base, &Search::by_processor, &Search::by_python}) {
      if (auto refusal = (this->*step)()) return std::unexpected(std::move(*refusal));
    }
    const Image& image = *rows_.front();
    const auto account = account_of(image, query_.region);
    if (account.empty()) return std::unexpected(refuse(Part::region, "region", query_.region, image.regions()));
    return FoundImage{
        .uri = fmt::format("{}.dkr.ecr.{}.{}/{}:{}", account, query_.region, partition_of(query_.region).dns_suffix,
                           image.repository, tag_of(image)),
        .row = &image,
    };
  }

 private:
  template <class Names>
  Strings choices(Names names_of) const {
    Strings all;
    for (const Image* image : rows_) {
      for (auto& name : Strings(names_of(*image))) {
        if (!name.empty() && !std::ranges::contains(all, name)) all.push_back(std::move(name));
      }
    }
    return all;
  }

  template <class Test>
  bool keep(Test test) {
    std::erase_if(rows_, [&](const Image* image) { return !test(*image); });
    return !rows_.empty();
  }

  [[nodiscard]] NoImage refuse(Part part, std::string_view noun, std::string_view given, Strings known) const {
    const auto subject = part == Part::version ? query_.framework : query_.framework + " " + query_.version;
    return no_image(part,
                    given.empty() ? fmt::format("the {} image needs a {}", subject, noun)
                                  : fmt::format("{} has no {} image for {} {}", subject, query_.scope, noun, given),
                    std::move(known));
  }

  [[nodiscard]] NoImage no_framework() {
    for (const auto& image : all_images()) {
      if (image.scope == query_.scope) rows_.push_back(&image);
    }
    return no_image(Part::framework, fmt::format("{} has no {} images", query_.framework, query_.scope),
                    choices([](const Image& image) { return Strings{std::string(image.framework)}; }));
  }

  std::optional<NoImage> by_version() {
    auto known = choices([](const Image& image) { return Strings{std::string(image.version)}; });
    std::ranges::reverse(known);
    auto& version = query_.version;
    if (version.empty() && known.size() == 1) version = known.front();
    if (keep([&](const Image& image) {
          return image.version == version || std::ranges::contains(image.aliases, version);
        }))
      return std::nullopt;
    return refuse(Part::version, "version", version, std::move(known));
  }

  std::optional<NoImage> by_base() {
    auto known = choices([](const Image& image) { return Strings{std::string(image.base)}; });
    if (known.empty()) return std::nullopt;
    const auto& base = query_.base;
    if (!keep(
            [&](const Image& image) { return image.base == base || std::ranges::contains(image.base_aliases, base); }))
      return refuse(Part::base, "base framework", base, std::move(known));
    const Image& image = *rows_.front();
    // Only the tags with both numbers short or both full are published.
    if ((image.version == query_.version) == (image.base == base)) return std::nullopt;
    return NoImage{
        .part = Part::base,
        .message =
            fmt::format("{} and {} must both be short or both be full versions", query_.version, number_of(base)),
        .hint = fmt::format("write {} and {}", image.version, number_of(image.base)),
        .choices = {std::string(image.base)},
    };
  }

  std::optional<NoImage> by_processor() {
    auto known = choices([](const Image& image) { return image.processors; });
    if (known.empty()) return std::nullopt;
    auto& processor = query_.processor;
    if ((processor.empty() && known.size() == 1) || (processor == "trn" && known.front() == "neuronx"))
      processor = known.front();
    if (!keep([&](const Image& image) { return std::ranges::contains(image.processors, processor); }))
      return refuse(Part::processor, "processor", processor, std::move(known));
    if (query_.framework != "pytorch" || family_of(query_.instance_type) != "p2") return std::nullopt;
    const auto numbers = split(rows_.front()->version, '.');
    if (std::pair(parse_integer(numbers[0]).value(), parse_integer(numbers[1]).value()) < std::pair(1L, 13L))
      return std::nullopt;
    return NoImage{.part = Part::processor,
                   .message = "the PyTorch images from 1.13 on do not support P2 instances",
                   .hint = "use a newer family, such as g5"};
  }

  std::optional<NoImage> by_python() {
    auto known = choices([](const Image& image) { return image.pythons; });
    if (known.empty()) return std::nullopt;
    auto& python = query_.py_version;
    if (python.empty() && known.size() == 1) python = known.front();
    if (keep([&](const Image& image) { return std::ranges::contains(image.pythons, python); })) return std::nullopt;
    return refuse(Part::py_version, "Python version", python, std::move(known));
  }

  [[nodiscard]] std::string tag_of(const Image& image) const {
    auto tag = replace_all(image.tag, "{version}", query_.version);
    tag = replace_all(tag, "{base}", number_of(query_.base));
    tag = replace_all(replace_all(tag, "{processor}", query_.processor), "{py}", query_.py_version);
    // The SDK picks these two in code (image_uris.py), so its data files lack them.
    const auto family = family_of(query_.instance_type);
    if (image.framework == "pytorch" && image.version == "1.6.0" && query_.processor == "gpu" &&
        (family == "p4d" || query_.smdistributed))
      return tag + (query_.version == image.version ? "-cu110-ubuntu18.04" : "-cu110-ubuntu18.04-v3");
    if (image.framework == "pytorch-smp" && family.starts_with("p5")) return replace_all(tag, "cu118", "cu121");
    return tag;
  }

  ImageQuery query_;
  Rows rows_;
};

}  // namespace

Strings Image::regions() const {
  Strings regions;
  for (const auto& row : catalog::registries().rows()) {
    if (row["family"] == registries && rule_allows(region_rule, row["region"])) regions.emplace_back(row["region"]);
  }
  return regions;
}

std::span<const Image> all_images() {
  static const auto images = [] {
    const Table table(images_tsv());
    std::vector<Image> all;
    for (const auto& row : table.rows()) {
      all.push_back({
          .framework = row["framework"],
          .scope = row["scope"],
          .version = row["version"],
          .aliases = row.list("aliases"),
          .base = row["base"],
          .base_aliases = row.list("base_aliases"),
          .pythons = row.list("py_version"),
          .processors = row.list("processor"),
          .repository = row["repository"],
          .tag = row["tag"],
          .registries = row["registries"],
          .region_rule = row["regions"],
      });
    }
    return all;
  }();
  return images;
}

bool publishes_pytorch(std::string_view account, std::string_view repository) {
  return registries().find("account", account) != nullptr && !repository.contains("tensorflow") &&
         std::ranges::contains(all_images(), repository, &Image::repository);
}

std::expected<FoundImage, NoImage> find_image(const ImageQuery& query) { return Search(query).run(); }

}  // namespace sortie::catalog
