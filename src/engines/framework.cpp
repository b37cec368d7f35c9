#include "engines/framework.hpp"

#include <array>

#include "aws/settings.hpp"
#include "core/catalog/images.hpp"
#include "core/catalog/regions.hpp"
#include "job/types.hpp"

namespace sortie::engines {
namespace {

using namespace job;
using Part = catalog::NoImage::Part;

constexpr std::array image_keys{"framework",       "framework_version", "py_version", "transformers_version",
                                "pytorch_version", "tensorflow_version"};

const Table<Framework>& framework_table() {
  static const Table<Framework> table = [] {
    const Strings on_aws{"sagemaker", "batch"};
    const auto compiler =
        fields({{"enabled", boolean().shape, "Whether it compiles; its image is used either way.", true},
                {"debug", boolean().shape, "Whether it logs in detail, which slows training.", false}});
    return Table<Framework>{
        key("framework", &Framework::name, one_of({"pytorch", "huggingface"}), "Whose images and rules apply.")
            .by_default("pytorch")
            .only_on(on_aws),
        key("framework_version", &Framework::framework_version, text(),
            "The version of PyTorch, which picks the image when there is no `image_uri`.")
            .only_on(on_aws),
        key("py_version", &Framework::py_version, text(),
            "The image's Python, such as `py311`; needed only where a version has several.")
            .only_on(on_aws),
        key("transformers_version", &Framework::transformers_version, text(),
            "Hugging Face: the version of Transformers.")
            .only_on(on_aws),
        key("pytorch_version", &Framework::pytorch_version, text(), "Hugging Face: the version of PyTorch.")
            .only_on(on_aws),
        key("tensorflow_version", &Framework::tensorflow_version, text(),
            "Hugging Face: the version of TensorFlow, in place of `pytorch_version`.")
            .only_on(on_aws),
        key("compiler_config", &Framework::compiler_config, unread(compiler),
            "SageMaker Training Compiler; `{}` turns it on.")
            .only_on(on_aws, Severity::warning),
    };
  }();
  return table;
}

Value conformed(Value value, const Shape& shape) {
  Findings reported_by_the_decoder;
  if (!value.is_null()) validate(value, shape, "", reported_by_the_decoder);
  return value;
}

std::optional<Finding> fault_of_versions(const Framework& framework) {
  const auto fault = [](std::string key, std::string message, std::string hint) {
    return Finding{
        .code = "image.no-version", .key = std::move(key), .message = std::move(message), .hint = std::move(hint)};
  };
  if (!framework.is_huggingface()) {
    if (framework.framework_version) return std::nullopt;
    return fault("framework_version", "the job names no image",
                 "set framework_version to one that `sortie images` lists, or give image_uri");
  }
  if (!framework.transformers_version)
    return fault("transformers_version", "the job names no image",
                 "set transformers_version and pytorch_version, or give image_uri");
  if (framework.pytorch_version.has_value() != framework.tensorflow_version.has_value()) return std::nullopt;
  return fault("pytorch_version", "a Hugging Face image has either PyTorch or TensorFlow",
               "give one of pytorch_version and tensorflow_version");
}

catalog::ImageQuery query_for(const Framework& framework, const Value& document) {
  const auto type = job::distribution();
  const Distribution spread = type.read(conformed(document["distribution"], *type.shape));
  catalog::ImageQuery query{
      .framework = framework.name,
      .version = framework.framework_version.value_or(""),
      .py_version = framework.py_version.value_or(""),
      .smdistributed = spread.settings.contains("smdistributed") || spread.settings.contains("pytorchddp")};
  if (framework.is_huggingface()) {
    query.version = *framework.transformers_version;
    query.base = framework.pytorch_version ? "pytorch" + *framework.pytorch_version
                                           : "tensorflow" + *framework.tensorflow_version;
  }
  if (framework.has_compiler()) {
    query.framework += "-training-compiler";
  } else if (!framework.is_huggingface() && is_enabled(spread, "torch_distributed") &&
             is_enabled(spread, "smdistributed.modelparallel")) {
    query.framework = "pytorch-smp";
  }
  return query;
}

std::string key_at_fault(Part part, const Framework& framework) {
  if (part == Part::version && framework.has_compiler()) return "compiler_config";
  if (part == Part::region) return "region";
  if (part == Part::processor) return "instance_type";
  if (part == Part::py_version) return "py_version";
  if (part == Part::base) return framework.pytorch_version ? "pytorch_version" : "tensorflow_version";
  return framework.is_huggingface() ? "transformers_version" : "framework_version";
}

std::array<std::int64_t, 3> numbers_of(std::string_view version) {
  std::array<std::int64_t, 3> numbers{};
  const Strings pieces = split(version, '.');
  for (std::size_t index = 0; index < std::min(pieces.size(), numbers.size()); ++index)
    numbers[index] = parse_integer(pieces[index]).value_or(0);
  return numbers;
}

}  // namespace

std::vector<Field> framework_fields() { return fields_of(framework_table()); }

Framework framework_of(const Value& document) {
  Value own = Value::map();
  for (const auto& row : framework_table())
    own.set(row.field.name, conformed(document[row.field.name], *row.field.shape));
  Framework framework;
  read_into(framework, framework_table(), own);
  return framework;
}

std::optional<FrameworkImage> find_framework_image(const Value& document, const std::string& instance_type,
                                                   const std::string& region, Findings& findings,
                                                   std::string_view scope) {
  const Framework framework = framework_of(document);
  if (auto fault = fault_of_versions(framework)) {
    findings.push_back(std::move(*fault));
    return std::nullopt;
  }
  auto query = query_for(framework, document);
  query.instance_type = instance_type;
  query.region = region;
  query.scope = scope;
  const auto found = catalog::find_image(query);
  if (found) {
    constexpr std::string_view pytorch = "pytorch";
    const std::string_view base = found->row->base;
    const auto version = base.empty()                ? found->row->version
                         : base.starts_with(pytorch) ? base.substr(pytorch.size())
                                                     : "";
    return FrameworkImage{found->uri, std::string(version)};
  }
  // A missing region or instance type has a finding of its own.
  const Part part = found.error().part;
  if ((part == Part::region && region.empty()) || (part == Part::processor && instance_type.empty()))
    return std::nullopt;
  findings.push_back({.code = "image.unknown",
                      .key = key_at_fault(part, framework),
                      .message = found.error().message,
                      .hint = found.error().hint +
                              (framework.has_compiler() ? "; or leave compiler_config out" : "; or give image_uri")});
  return std::nullopt;
}

std::string require_region(const Value& document, Findings& findings) {
  const auto region = aws::find_region(document["region"].text(), document["profile"].text());
  if (region && catalog::is_region_name(*region)) return *region;
  findings.push_back(
      {.code = region ? "aws.bad-region" : "aws.no-region",
       .key = "region",
       .message = region ? *region + " is not the name of a region" : "no AWS region is set",
       .hint = "set `region` in the job, AWS_REGION, or a region in your AWS profile, such as us-west-2"});
  return "";
}

void name_framework_image(Value& document, const std::string& instance_type, Findings& findings) {
  const Framework framework = framework_of(document);
  if (!framework.framework_version && !framework.transformers_version) return;
  for (const char* key : {"image_uri", "image_name", "image"}) {
    if (!document[key].is_null()) return;
  }
  const auto image = find_framework_image(document, instance_type, require_region(document, findings), findings);
  if (!image) return;
  document.set("image_uri", image->uri);
  for (const char* key : image_keys) document.erase(key);
}

bool is_at_least(std::string_view version, std::string_view least) { return numbers_of(version) >= numbers_of(least); }

}  // namespace sortie::engines
