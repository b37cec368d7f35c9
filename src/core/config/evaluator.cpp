#include "core/config/evaluator.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/config/path.hpp"
#include "core/config/resolve.hpp"
#include "core/config/scalar.hpp"

namespace sortie::config {
namespace {

using State = Node::State;
using Measure = Node::Measure;

// Room for the longest chain of references in the deepest tree, well within a thread's stack.
constexpr std::size_t most_descents = 4 * most_depth;
// Nobody reads more, and each costs an exception and a search for a near key.
constexpr std::size_t most_failures = 1000;

/// Thrown when a value depends on another whose failure is already reported.
struct DependencyFailed : std::exception {};

bool is_unfilled(const Node& node) { return !node.is_final && is_missing(*node.value); }

bool needs_evaluation(const Node& node) {
  return !node.is_final && node.value->is_text() && (node.value->text().contains("${") || is_missing(*node.value));
}

std::vector<Node>& children_of(Node& node) {
  if (node.children.size() == node.value->size()) return node.children;
  node.children.reserve(node.value->size());
  const auto add = [&](const Value& child) {
    node.children.push_back({.value = &child, .parent = &node, .is_final = node.is_final});
  };
  for (const auto& item : node.value->items()) add(item);
  for (const auto& entry : node.value->entries()) add(entry.value);
  return node.children;
}

/// Empty for a node that a resolver made.
std::optional<std::size_t> index_of(const Node& node) {
  if (node.parent == nullptr) return std::nullopt;
  const auto& siblings = node.parent->children;
  if (std::less{}(&node, siblings.data()) || std::less{}(&siblings.back(), &node)) return std::nullopt;
  return &node - siblings.data();
}

std::string key_of(const Node& node) {
  if (node.parent == nullptr) return {};
  std::string parent = key_of(*node.parent);
  const auto index = index_of(node);
  if (!index) return parent;
  const Value& container = *node.parent->value;
  return container.is_map() ? child_key(parent, container.entries()[*index].key) : item_key(parent, *index);
}

/// Whether the steps lead from `top` to a value other than `from` and those that hold it, as far as can be seen before
/// anything is evaluated.
bool leads_elsewhere(Node& top, std::span<const std::string> steps, const Node& from, bool join_steps) {
  Node* at = &top;
  while (!steps.empty() && !needs_evaluation(*at)) {
    const auto index = take_child(*at->value, steps, join_steps);
    if (!index) return false;
    at = &children_of(*at)[*index];
  }
  for (const Node* holder = &from; holder != nullptr; holder = holder->parent) {
    if (holder == at) return false;
  }
  return true;
}

}  // namespace

Evaluator::Descent::Descent(Evaluator& evaluator) : evaluator_(evaluator) {
  if (evaluator.descents_ == most_descents) throw limit_error(Limit::nesting);
  ++evaluator.descents_;
}

Evaluator::Evaluator(const Value& root, Findings& findings, const ResolveOptions& options)
    : root_{.value = &root}, findings_(findings), options_(options) {}

Value Evaluator::resolve_root() {
  measure(root_);
  return build(root_);
}

Node& Evaluator::reference(std::string_view path, Node& from) { return *walk(path, from, true); }
Node* Evaluator::select(std::string_view path, Node& from) { return walk(path, from, false); }

Node* Evaluator::walk(std::string_view path, Node& from, bool required) {
  const Reference reference = parse_reference(path);
  std::span<const std::string> steps = reference.steps;
  Node* at = reference.dots == 0 ? &root_ : &from;
  for (std::size_t up = 0; up < reference.dots && at != nullptr; ++up) at = at->parent;
  if (at == nullptr) throw above_root_error(path);
  Node* const own_top = reference.dots == 0 ? top_of_included_file(from) : nullptr;
  if (own_top != nullptr && leads_elsewhere(*own_top, steps, from, required)) {
    at = own_top;
  } else if (reference.dots == 0) {
    if (auto provided = options_.provide ? options_.provide(steps) : std::nullopt) return &keep(std::move(*provided));
    if (std::ranges::contains(options_.root_aliases, steps.front()) && !root_.value->contains(steps.front())) {
      steps = steps.subspan(1);
    }
    // What neither has is reported as missing from the file.
    if (auto rest = steps; own_top != nullptr && required && !take_child(*root_.value, rest, true)) at = own_top;
  }
  while (!steps.empty()) {
    const auto index = take_child(*at->value, steps, required);
    if (!index && required)
      throw missing_key_error(reference, steps, *at->value, from.parent != nullptr ? *from.parent->value : *from.value);
    // A key that is missing counts too: `oc.select` gives another result once it is there.
    if (!index && options_.on_reference) options_.on_reference(key_of(from), child_key(key_of(*at), join(steps, ".")));
    if (!index) return nullptr;
    Node& child = children_of(*at)[*index];
    if (options_.on_reference && (steps.empty() || needs_evaluation(child)))
      options_.on_reference(key_of(from), key_of(child));
    if (!required && is_unfilled(child)) return nullptr;
    at = &follow_or_fail(child);
  }
  return at;
}

/// Null unless `from` was written in that file.
Node* Evaluator::top_of_included_file(const Node& from) {
  const auto& [key, source] = options_.included;
  if (!source || from.value->position().source != source || !(*root_.value)[key].is_map()) return nullptr;
  return &children_of(root_)[root_.value->entry(key) - root_.value->entries().data()];
}

Node& Evaluator::keep(Value value) {
  return made_nodes_.emplace_back(Node{.value = &made_values_.emplace_back(std::move(value)), .is_final = true});
}

Node& Evaluator::adopt(Value value, const Node& from) {
  Node& node = keep(std::move(value));
  node.is_final = false;
  node.parent = from.parent;
  measure(node);
  spend(node.extent.values, node.extent.bytes);
  return node;
}

Value Evaluator::value_of(Outcome outcome) {
  if (outcome.node == nullptr) return std::move(outcome.value);
  Node& node = *outcome.node;
  measure(node);
  if (node.holds_failure) throw DependencyFailed();
  // A text is counted where it is put to use.
  if (node.value->is_container()) spend(node.extent.values, node.extent.bytes);
  return build(node);
}

void Evaluator::warn_if_respelt(const Value& value, const Node& from) {
  if (value.spelling().empty() || findings_.size() >= most_failures) return;
  warn_of_changed_scalars(value, key_of(from), findings_);
}

void Evaluator::spend(std::size_t values, std::size_t bytes) {
  spent_.values += values;
  spent_.bytes += bytes;
  spent_.check({});
}

/// What a node stands for: itself, unless it is an interpolation. Null when that has failed.
Node* Evaluator::follow(Node& node) {
  if (!needs_evaluation(node)) return &node;
  if (node.state == State::evaluating) throw cycle_error(node);
  if (node.state == State::untouched) evaluate(node);
  if (node.state == State::failed) return nullptr;
  if (!evaluating_.empty()) {
    Node& asker = *evaluating_.back();
    asker.chain = std::max<std::uint16_t>(asker.chain, node.chain + 1);
    if (asker.chain > most_depth) throw limit_error(Limit::reference_chain);
  }
  return node.target;
}

Node& Evaluator::follow_or_fail(Node& node) {
  Node* target = follow(node);
  if (target == nullptr) throw DependencyFailed();
  return *target;
}

void Evaluator::evaluate(Node& node) {
  if (is_unfilled(node)) {
    return fail(node, input_error("config.missing-value", "??? stands for a value that must be given, and none was",
                                  "set it here, or pass " + key_of(node) + "=VALUE"));
  }
  if (evaluating_.size() == most_depth) throw limit_error(Limit::reference_chain);
  node.state = State::evaluating;
  node.chain = 1;
  evaluating_.push_back(&node);
  try {
    Outcome outcome = interpolate(node.value->text(), *this, node);
    node.target = outcome.node != nullptr ? outcome.node : &keep(std::move(outcome.value));
    if (node.state != State::failed) node.state = State::evaluated;
  } catch (const DependencyFailed&) {
    node.state = State::failed;
  } catch (const Error& error) {
    fail(node, error);
  }
  evaluating_.pop_back();
}

/// Evaluates all that is inside a node and learns its extent, without copying anything.
void Evaluator::measure(Node& node) {
  if (node.measure == Measure::measured) return;
  if (needs_evaluation(node)) {
    node.holds_reference = true;
    try {
      if (Node* target = follow(node)) {
        measure(*target);
        node.extent = target->extent;
        node.holds_failure = target->holds_failure;
      }
    } catch (const Error& error) {
      fail(node, error);
    }
    if (node.state == State::failed) node.holds_failure = true;
  } else if (node.value->is_container()) {
    measure_children(node);
  } else {
    node.extent.bytes = node.value->text().size();
  }
  node.measure = Measure::measured;
}

void Evaluator::measure_children(Node& node) {
  if (node.measure == Measure::measuring) throw cycle_error(node);
  const Descent descent(*this);
  node.measure = Measure::measuring;
  node.extent = {.depth = 1};
  for (const auto& entry : node.value->entries()) node.extent.bytes += entry.key.size();
  try {
    for (Node& child : children_of(node)) {
      if (is_deferred(child)) continue;
      measure(child);
      node.extent.include(child.extent);
      node.extent.check(child.value->position());
      node.holds_reference = node.holds_reference || child.holds_reference;
      node.holds_failure = node.holds_failure || child.holds_failure;
    }
  } catch (const Error&) {
    node.measure = Measure::untouched;  // the cycle is the fault of the reference that led here
    throw;
  }
}

/// The node must have been measured.
Value Evaluator::build(Node& node) {
  if (!node.holds_reference) return *node.value;
  Value built;
  if (node.value->is_list()) {
    for (Node& child : node.children) built.push(build(child));
  } else if (node.value->is_map()) {
    for (Node& child : node.children) {
      const auto& entry = node.value->entries()[built.size()];
      built.set({entry.key, is_deferred(child) ? entry.value : build(child), entry.position, entry.key_spelling});
    }
  } else if (node.state != State::failed) {
    built = build(*node.target);
  }
  built.place(node.value->position());
  return built;
}

/// Records why a node has no value. What must stop the whole resolution is thrown on, with a place if it had none.
void Evaluator::fail(Node& node, const Error& error) {
  if (error.kind() != ErrorKind::input || failures_ > most_failures) throw Error(error);
  Finding finding = error.findings().front();
  if (!finding.position.source) finding.position = node.value->position();
  if (finding.key.empty()) finding.key = key_of(node);
  if (is_within(finding.code, "limit")) throw input_error(std::move(finding));
  if (std::exchange(node.state, State::failed) != State::failed) findings_.push_back(std::move(finding));
  if (++failures_ > most_failures) throw Error(ErrorKind::input, findings_);
}

bool Evaluator::is_deferred(const Node& node) const {
  if (node.parent != &root_ || !root_.value->is_map()) return false;
  const auto index = index_of(node);
  return index && std::ranges::contains(options_.deferred, root_.value->entries()[*index].key);
}

Error Evaluator::cycle_error(const Node& node) const {
  const auto first = std::ranges::find(evaluating_, &node);
  if (first == evaluating_.end()) {
    const std::string key = key_of(node);
    return input_error("config.cycle",
                       "this value needs all of " + (key.empty() ? "the file" : key) + ", which in turn needs it",
                       "refer to single keys inside it");
  }
  Strings keys;
  for (const Node* each : std::span(first, evaluating_.end())) keys.push_back(key_of(*each));
  keys.push_back(key_of(node));
  return input_error("config.cycle", "this value needs itself: " + join(keys, " -> "),
                     "give one of them a plain value; an override cannot refer to the value that it replaces");
}

Value resolve(const Value& root, Findings& findings, const ResolveOptions& options) {
  return Evaluator(root, findings, options).resolve_root();
}

}  // namespace sortie::config
