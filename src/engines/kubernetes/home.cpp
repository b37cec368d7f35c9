#include "engines/kubernetes/home.hpp"

#include <fmt/format.h>

#include "core/base/digest.hpp"
#include "core/config/json.hpp"

namespace sortie::kubernetes {

ClusterMark ClusterMark::of(const Kubectl& kubectl) {
  ClusterMark mark;
  if (!kubectl.context.empty()) {
    const Value config =
        config::parse_json(kubectl.call({"config", "view", "--minify", "--output=json"})).value_or(Value());
    mark.server = config["clusters"].item(0)["cluster"]["server"].text();
  }
  // Every namespace has it.
  const Value root = kubectl.peek("configmap/kube-root-ca.crt")["data"]["ca.crt"];
  if (root.is_text()) mark.authority = digest_of(root.text());
  return mark;
}

std::optional<Error> Homes::mismatch(const Kubectl& kubectl, const std::optional<ClusterMark>& home) {
  if (!home) return std::nullopt;
  if (!marks_.contains(kubectl)) marks_.emplace(kubectl, ClusterMark::of(kubectl));
  const ClusterMark& here = marks_.at(kubectl);
  // One cluster may have several addresses, and a tunnel gives several clusters the same.
  const bool have_authorities = !here.authority.empty() && !home->authority.empty();
  if (have_authorities ? here.authority == home->authority : here.server == home->server) return std::nullopt;
  return outside_error("kubernetes.other-cluster",
                       fmt::format("the context {} now leads to another cluster than the run's, which was at {}",
                                   kubectl.context, home->server),
                       "use the kubeconfig that started it. If that cluster is gone for good, delete the run's folder");
}

}  // namespace sortie::kubernetes
