#pragma once

#include <string>

#include "core/base/tool.hpp"
#include "core/config/value.hpp"
#include "engines/engine.hpp"
#include "engines/kubernetes/settings.hpp"

namespace sortie::kubernetes {

/// The user's kubectl, in one context and namespace. Empty ones are its own defaults.
struct Kubectl {
  std::string context;
  std::string name_space;

  /// With the defaults named, so that a run is still found after the user has switched context. It reaches no cluster.
  static Kubectl pinned(const Settings& settings);

  [[nodiscard]] Command command(const Strings& arguments) const;
  /// Runs kubectl and returns its result, whatever its exit code.
  [[nodiscard]] ToolResult attempt(const Strings& arguments, const ToolOptions& options = {}) const;
  /// The output of a call that must succeed.
  std::string call(const Strings& arguments, const ToolOptions& options = {}) const;
  /// `kubectl get`, parsed. Null when the named object is absent.
  [[nodiscard]] Value get(Strings arguments) const;
  /// The same for what is only good to know, such as `nodes`. Null too when the user may not read it.
  [[nodiscard]] Value peek(const std::string& what) const;
  /// `kubectl create` with strict validation. The objects go on standard input.
  [[nodiscard]] ToolResult create(const Value::List& objects, const Strings& options = {}) const;

  void fields(this auto& self, const auto& field) {
    field("context", self.context);
    field("namespace", self.name_space);
  }
  auto operator<=>(const Kubectl&) const = default;
};

/// Whether kubectl is there, and has a context.
Diagnosis diagnose_kubectl();

/// Objects as one document for `--filename=-`.
std::string as_list(const Value::List& objects);

/// Whether the cluster refused the request. After any other failure it may have been carried out.
bool is_refusal(const ToolResult& result);
/// Set when the cluster would refuse any request of this user just now.
std::optional<Error> refusal_of_keys(const ToolResult& result);
/// What the cluster said, without kubectl's frame around it.
std::string words_of(const ToolResult& result);
/// The Error for a refusal of `what`.
Error refused(const ToolResult& result, std::string_view what = "the job");
/// Whether the cluster does not know that kind of object.
bool is_unknown_kind(const ToolResult& result);

/// The selector of all that belongs to these runs.
std::string selector_of(const Strings& run_ids);

}  // namespace sortie::kubernetes
