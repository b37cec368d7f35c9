#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/config/limits.hpp"
#include "core/config/resolve.hpp"
#include "core/config/value.hpp"

namespace sortie::config {

/// A value of the tree being resolved, with its cached result and size. Each is evaluated at most once.
struct Node {
  enum class State : std::uint8_t { untouched, evaluating, evaluated, failed };
  enum class Measure : std::uint8_t { untouched, measuring, measured };

  const Value* value = nullptr;
  Node* parent = nullptr;
  std::vector<Node> children;  ///< made on first use
  Node* target = nullptr;      ///< what an evaluated interpolation stands for; never itself an interpolation
  Extent extent;
  std::uint16_t chain = 0;  ///< the longest chain of references behind an evaluated interpolation
  State state = State::untouched;
  Measure measure = Measure::untouched;
  bool is_final = false;         ///< a result, which is never scanned again
  bool holds_reference = false;  ///< once measured: it is an interpolation, or there is one inside it
  bool holds_failure = false;    ///< something inside it has failed
};

/// What an interpolation gives: a node of the tree, which stays unexpanded until it is needed, or else a new value.
struct Outcome {
  Node* node = nullptr;
  Value value;
};

/// Resolves one tree. A mistake is thrown as an input Error, and becomes a finding about the value being evaluated.
class Evaluator {
 public:
  Evaluator(const Value& root, Findings& findings, const ResolveOptions& options);

  Value resolve_root();

  // For interpolations and resolvers. `from` is the node whose text is being evaluated.

  /// The node at an absolute or relative path.
  Node& reference(std::string_view path, Node& from);
  /// The same, but null where the path leads to nothing or to `???`.
  Node* select(std::string_view path, Node& from);
  /// Takes a new value whose interpolations resolve as if it were written at `from`.
  Node& adopt(Value value, const Node& from);
  /// A fully resolved copy.
  Value value_of(Outcome outcome);
  /// Warns when a value that becomes part of a text is not spelt there as it was written.
  void warn_if_respelt(const Value& value, const Node& from);
  /// Counts intermediate results against the limits.
  void spend(std::size_t values, std::size_t bytes);
  [[nodiscard]] const ResolveOptions& options() const { return options_; }

  /// Counts one level of recursion. All kinds share one limit, which protects the stack.
  class Descent {
   public:
    explicit Descent(Evaluator& evaluator);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --evaluator_.descents_; }

   private:
    Evaluator& evaluator_;
  };

 private:
  Node* walk(std::string_view path, Node& from, bool required);
  Node* top_of_included_file(const Node& from);
  Node& keep(Value value);
  Node* follow(Node& node);
  Node& follow_or_fail(Node& node);
  void evaluate(Node& node);
  void measure(Node& node);
  void measure_children(Node& node);
  Value build(Node& node);
  void fail(Node& node, const Error& error);
  [[nodiscard]] bool is_deferred(const Node& node) const;
  [[nodiscard]] Error cycle_error(const Node& node) const;

  Node root_;
  Findings& findings_;
  const ResolveOptions& options_;
  std::deque<Value> made_values_;
  std::deque<Node> made_nodes_;
  std::vector<Node*> evaluating_;
  Extent spent_{.values = 0};
  std::size_t descents_ = 0;
  std::size_t failures_ = 0;
};

/// Evaluates the text of the value at `from`. Where it is one whole `${...}`, the result keeps its type.
Outcome interpolate(std::string_view text, Evaluator& evaluator, Node& from);

/// Evaluates a text as one argument of a resolver.
Outcome evaluate_argument(std::string_view text, Evaluator& evaluator, Node& from);

/// One `${name:arguments}`, written in the value at `from`.
struct Call {
  Value::List arguments;
  Evaluator& evaluator;
  Node& from;
};

/// Calls a built-in resolver, or else the caller's own. A mistake is an input Error.
Outcome call_resolver(std::string_view name, const Call& call);

/// The path in `${..a.b[0]}`.
struct Reference {
  std::size_t dots = 0;  ///< 0 starts at the root, 1 at the list or map that holds the value, and so on upwards
  Strings steps;         ///< at least one
};

/// A malformed path is an input Error.
Reference parse_reference(std::string_view path);

/// The position among `parent`'s children of the one that the first step names, which is then removed. Failing that,
/// with `join_steps`, several steps may name one key that has dots in it.
std::optional<std::size_t> take_child(const Value& parent, std::span<const std::string>& steps, bool join_steps);

/// For a reference that got as far as `parent` with the steps `left`. `holder` is the list or map that it is written
/// in.
Error missing_key_error(const Reference& reference, std::span<const std::string> left, const Value& parent,
                        const Value& holder);
Error above_root_error(std::string_view path);

}  // namespace sortie::config
