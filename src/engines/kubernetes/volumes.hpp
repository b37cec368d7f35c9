#pragma once

#include <vector>

#include "engines/kubernetes/layout.hpp"

namespace sortie::kubernetes {

/// Collects a pod's volumes while its containers' mounts are made. A source that is mounted twice is declared once,
/// since the kubelet hangs on a claim that is declared twice.
class Volumes {
 public:
  explicit Volumes(const Layout& layout) : layout_(layout) {}

  /// All that the training container mounts.
  Value mounts_of_node();
  /// The given volumes and `kubernetes.files`.
  Value mounts_of(const std::vector<Volume>& volumes);
  /// The whole storage claim, at `folder`.
  Value mount_of_storage(const std::string& folder);
  [[nodiscard]] const Value& declared() const { return declared_; }

 private:
  Value mount(const Volume& volume);
  Value mount(const Value& source, const std::string& stem, const Volume& volume);
  void add_runner_mounts(Value& mounts);
  void add_folders(Value& mounts);

  const Layout& layout_;
  Value declared_ = Value::list();
};

/// The key of the ConfigMap that holds that entry of `kubernetes.files`.
std::string key_of_file(std::size_t index);

}  // namespace sortie::kubernetes
