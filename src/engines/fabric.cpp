#include "engines/fabric.hpp"

#include <algorithm>
#include <array>

#include "core/catalog/instances.hpp"

namespace sortie::engines {
namespace {

// Older libfabric must be told to use RDMA on these, and aborts when told so on a type that has none.
constexpr std::array<std::string_view, 4> rdma_families{"p4d", "p4de", "trn1", "trn1n"};

}  // namespace

int efa_interfaces(const Job& job) {
  const catalog::Instance* instance = catalog::find_instance(job.instance_type.value_or(""));
  return instance != nullptr ? instance->efa_interfaces : 0;
}

Named<std::string> fabric_variables(const Job& job, bool with_efa) {
  const std::string type = job.instance_type.value_or("");
  if (job.instance_count < 2 || catalog::family_of(type).empty()) return {};
  // As the HyperPod launcher sets them. veth_def_agent is the interface of HyperPod's health agent.
  Named<std::string> variables{{"NCCL_SOCKET_IFNAME", "^lo,docker0,veth_def_agent"},
                               {"NCCL_IGNORE_DISABLED_P2P", "1"},
                               {"TORCH_NCCL_ASYNC_ERROR_HANDLING", "1"}};
  if (!with_efa || efa_interfaces(job) == 0) return variables;
  variables.emplace_back("FI_PROVIDER", "efa");
  variables.emplace_back("FI_EFA_FORK_SAFE", "1");  // data loaders fork
  if (std::ranges::contains(rdma_families, catalog::family_of(type))) {
    variables.emplace_back("FI_EFA_USE_DEVICE_RDMA", "1");
  }
  return variables;
}

}  // namespace sortie::engines
