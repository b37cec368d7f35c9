#include "engines/image_fit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/catalog/images.hpp"
#include "core/catalog/instances.hpp"
#include "core/container/reference.hpp"
#include "engines/framework.hpp"

namespace sortie::engines {
namespace {

/// Stands for the version of a package that comes from a URL.
constexpr std::string_view any_version = "999";

std::string leading_version(std::string_view text) {
  return std::string(text.substr(0, text.find_first_not_of("0123456789.")));
}

/// `rest` follows a package's name, as in `[extra] >= 2.7`.
std::string version_asked(std::string_view rest) {
  if (rest.starts_with('[')) rest.remove_prefix(std::min(rest.find(']'), rest.size() - 1) + 1);
  rest = trim(rest);
  if (rest.starts_with('@')) return std::string(any_version);
  const auto number = rest.find_first_not_of("=>~ ");
  return number == 0 || number == std::string_view::npos ? "" : leading_version(rest.substr(number));
}

std::string pytorch_asked_in(const std::string& text) {
  for (const std::string& written : split(replace_all(lower(text), "_", "-"), '\n')) {
    const std::string line = " " + written.substr(0, written.find('#'));
    for (const std::string_view name : {"torch", "torch-neuronx"}) {
      for (auto at = line.find(name); at != std::string::npos; at = line.find(name, at + 1)) {
        if (is_made_of_alnum(line.substr(at - 1, 1), "-./")) continue;
        if (auto version = version_asked(std::string_view(line).substr(at + name.size())); !version.empty())
          return version;
      }
    }
  }
  return "";
}

struct Misfit {
  std::string message;
  std::string hint;
  bool newer_pytorch_may_cure = true;
};

std::optional<Misfit> misfit_of(const container::Reference& image, const std::string& type) {
  const std::string_view family = catalog::family_of(type);
  const std::string pytorch = leading_version(image.tag);
  if (family.contains("-gb")) {
    return Misfit{fmt::format("{} has an Arm processor, and AWS's images for its GPUs are for x86", type),
                  "give an image of your own for linux/arm64, or use a type such as ml.p6-b200.48xlarge", false};
  }
  // PyTorch's release notes for 2.7.
  const bool is_blackwell = family.starts_with("p6") || family.starts_with("g7");
  if (is_blackwell && image.tag.contains("-gpu") && !is_at_least(pytorch, "2.7")) {
    return Misfit{
        fmt::format("the Blackwell GPUs of {} need PyTorch 2.7 with CUDA 12.8, and the image has {}", type, pytorch),
        "use an image with PyTorch 2.7.1 or later, or an older family such as p5 or g6e"};
  }
  // CUDA 13 has dropped Volta.
  if ((family.starts_with("p2") || family.starts_with("p3")) && image.tag.contains("-cu13")) {
    return Misfit{fmt::format("the image has CUDA 13, which no longer supports the GPUs of {}", type),
                  "use an image with PyTorch 2.7.1 or earlier, or a newer family such as g5", false};
  }
  const auto sdk = image.tag.find("-sdk");
  const std::string neuron = sdk == std::string::npos ? "" : leading_version(image.tag.substr(sdk + 4));
  if (family.starts_with("trn") && !family.starts_with("trn1") && !neuron.empty() && !is_at_least(neuron, "2.21")) {
    return Misfit{fmt::format("the image has Neuron {}, which is older than {}", neuron, type),
                  "use framework_version 2.9.0, which is pytorch-training-neuronx with Neuron 2.30, or a trn1 type"};
  }
  return std::nullopt;
}

std::string key_of_image(const Value& document) {
  if (document["image_uri"].is_text()) return "image_uri";
  return framework_of(document).is_huggingface() ? "transformers_version" : "framework_version";
}

}  // namespace

std::string pytorch_installed_by(const Job& job, const node::Code& code) {
  std::string text = join(job.setup, "\n") + "\n";
  if (const auto* file = code.manifest.find(code.requirements.value_or("requirements.txt"));
      file != nullptr && file->link_target.empty())
    bundle::read_content(*file, [&](std::string_view bytes) { text += bytes; });
  return pytorch_asked_in(text);
}

void check_image_fit(const ImageOnInstance& choice, const Value& document, Findings& findings) {
  const auto image = container::Reference::of(choice.image);
  const auto registry = container::EcrRegistry::of(image.registry);
  if (!registry || !catalog::publishes_pytorch(registry->account, image.path) || leading_version(image.tag).empty())
    return;
  auto misfit = misfit_of(image, choice.instance_type);
  if (!misfit) return;
  const bool is_replaced = misfit->newer_pytorch_may_cure && !choice.installed_pytorch.empty() &&
                           !is_at_least(leading_version(image.tag), choice.installed_pytorch);
  if (is_replaced) misfit->message += "; the job runs only if the PyTorch that it installs makes up for that";
  findings.push_back({is_replaced ? Severity::warning : Severity::error, "image.wrong-instance", key_of_image(document),
                      std::move(misfit->message), std::move(misfit->hint)});
}

}  // namespace sortie::engines
