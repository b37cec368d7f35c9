#pragma once

#include <map>
#include <optional>
#include <string>

#include "engines/kubernetes/kubectl.hpp"

namespace sortie::kubernetes {

/// Tells clusters apart. A context's name does not: on another machine `default` may be another cluster.
struct ClusterMark {
  std::string server;     ///< empty inside a pod
  std::string authority;  ///< a digest of its root certificate, if the user may read that

  static ClusterMark of(const Kubectl& kubectl);

  void fields(this auto& self, const auto& field) {
    field("server", self.server);
    field("authority", self.authority);
  }
};

/// Asks each context once which cluster it leads to.
class Homes {
 public:
  void note(const Kubectl& kubectl, ClusterMark mark) { marks_.insert_or_assign(kubectl, std::move(mark)); }
  /// Why what `kubectl` sees says nothing about a run that was sent to `home`. Empty when it is the same cluster.
  std::optional<Error> mismatch(const Kubectl& kubectl, const std::optional<ClusterMark>& home);

 private:
  std::map<Kubectl, ClusterMark> marks_;
};

}  // namespace sortie::kubernetes
