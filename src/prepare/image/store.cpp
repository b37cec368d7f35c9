#include "prepare/image/store.hpp"

#include <fmt/format.h>

#include "aws/ecr.hpp"

namespace sortie::image {
namespace {

class ThisMachine final : public Store {
 public:
  explicit ThisMachine(const BuildSpec& spec) : spec_(spec) {}

  std::string repository() override { return spec_.repository.repository(); }

  std::optional<std::string> find(const std::string& tag, Pulling /*pulling*/) override {
    // A container tool that does not answer would seem to have no images.
    spec_.tool.require();
    return spec_.tool.id_of(repository() + ":" + tag);
  }

  std::string publish(const std::string& tag, Progress& /*progress*/) override {
    if (auto id = find(tag, Pulling::never)) return std::move(*id);
    throw outside_error("image.not-loaded",
                        fmt::format("the build left no image {}:{} on this machine", repository(), tag),
                        "add --load to image.options");
  }

 private:
  const BuildSpec& spec_;
};

/// Reached through the container tool, with the logins that the user has given it.
class Registry : public Store {
 public:
  Registry(const BuildSpec& spec, Progress& progress) : spec_(spec), progress_(progress) {}

  std::string repository() override { return spec_.repository.repository(); }

  std::optional<std::string> find(const std::string& tag, Pulling pulling) override {
    const std::string name = repository() + ":" + tag;
    container::RegistryAnswer answer = spec_.tool.ask_registry(name);
    // Docker also says "no such manifest" of a registry that only its daemon knows how to reach.
    if (!answer.digest && pulling == Pulling::if_need_be)
      answer = spec_.tool.ask_by_pulling(name, spec_.build.platform, progress_);
    if (answer.digest) return by_digest(*answer.digest);
    if (answer.absent) return std::nullopt;
    throw outside_error(
        "image.no-answer", fmt::format("cannot tell whether there is an image {}: {}", name, answer.words),
        fmt::format("check image.repository, and `{} login` if its registry is private", spec_.tool.program));
  }

  std::string publish(const std::string& tag, Progress& progress) override {
    return by_digest(spec_.tool.push(repository() + ":" + tag, progress));
  }

 protected:
  std::string by_digest(const std::string& digest) { return repository() + "@" + digest; }
  [[nodiscard]] const BuildSpec& spec() const { return spec_; }

 private:
  const BuildSpec& spec_;
  Progress& progress_;
};

class EcrRepository final : public Registry {
 public:
  EcrRepository(const BuildSpec& spec, container::EcrRegistry registry, Progress& progress)
      : Registry(spec, progress), ecr_(std::move(registry), spec.profile, progress), host_(spec.repository.registry) {}

  std::string repository() override { return host() + "/" + spec().repository.path; }

  std::optional<std::string> find(const std::string& tag, Pulling pulling) override {
    try {
      const auto digest = ecr_.digest_of(spec().repository.path, tag);
      return digest ? std::optional(by_digest(*digest)) : std::nullopt;
    } catch (const aws::CallError& error) {
      if (!error.denied() || pulling == Pulling::never) throw;
    }
    log_in();
    return Registry::find(tag, pulling);
  }

  void open() override {
    ecr_.ensure_repository(spec().repository.path);
    log_in();
  }

  std::string publish(const std::string& tag, Progress& progress) override {
    log_in();
    return Registry::publish(tag, progress);
  }

 private:
  const std::string& host() {
    if (host_.empty()) host_ = ecr_.own_host();
    return host_;
  }

  // A password lasts 12 hours, which a build and its push may outlast.
  void log_in() {
    if (now() - logged_in_ < std::chrono::hours(1)) return;
    ecr_.log_in(spec().tool, host());
    logged_in_ = now();
  }

  aws::Ecr ecr_;
  std::string host_;
  Time logged_in_;
};

}  // namespace

std::unique_ptr<Store> store_for(const BuildSpec& spec, Progress& progress) {
  if (spec.stays_here) return std::make_unique<ThisMachine>(spec);
  const std::string& host = spec.repository.registry;
  const auto in_ecr =
      host.empty() ? container::EcrRegistry{.region = spec.region.value_or("")} : container::EcrRegistry::of(host);
  if (in_ecr) return std::make_unique<EcrRepository>(spec, *in_ecr, progress);
  return std::make_unique<Registry>(spec, progress);
}

}  // namespace sortie::image
