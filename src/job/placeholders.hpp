#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/base/text.hpp"
#include "core/config/value.hpp"

/// Some references cannot be resolved with the rest: `${job_name}` and `${paths.*}` depend on the resolved job, and
/// `${node.*}` on the node. Each resolves to a marker, its name between two NULs, which no argument can otherwise hold.
namespace sortie::job {

/// For `ResolveOptions::provide`: the marker, when the reference is to a placeholder.
std::optional<Value> placeholder(std::span<const std::string> steps);
std::string placeholder_for_name(std::string_view name);

/// Rewrites each text below `value` that contains `holding`, and returns whether any changed. `rewrite` also gets the
/// text's dotted key. Positions are kept.
using Rewrite = std::function<std::string(const std::string& text, const std::string& key)>;
bool rewrite_texts(Value& value, const Rewrite& rewrite, std::string_view holding = "");

/// Replaces the markers of the given names, such as `paths.model`. Returns whether there were any.
bool fill_placeholders(Value& document, const Named<std::string>& values);

/// Fills in `values`, which are all but `${node.*}`. Then reports unknown markers, those that stand where the runner
/// cannot fill them, and any other NUL, and turns them into plain text. Returns whether the document changed.
bool settle_placeholders(Value& document, const Named<std::string>& values, Findings& findings);

/// The value with each marker written as `${name}`, for people.
Value readable(Value value);
/// The value as a job file that resolves to it again: other `${` are escaped.
Value unresolved(Value value);

/// For node.json: the text itself, or a list of its pieces with `{node: NAME}` for each marker.
Value node_pieces(const std::string& text);

}  // namespace sortie::job
