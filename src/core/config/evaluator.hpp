#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/limits.hpp"
#include "core/config/resolve.hpp"

namespace sortie::config {

/// A value of the tree being resolved, with all that has been learnt about it. Each is evaluated at most once.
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

  /// Held by each level of recursion, of whatever kind, since together they could exhaust the stack.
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

}  // namespace sortie::config
