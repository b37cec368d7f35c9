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

/// Replaces each text below `value` that contains `holding`, in its position. `rewrite` also gets the text's dotted
/// key.
using Rewrite = std::function<std::string(const std::string& text, const std::string& key)>;
void rewrite_texts(Value& value, const Rewrite& rewrite, std::string_view holding = "");

/// Replaces the markers of the given names, such as `paths.model`.
void fill_placeholders(Value& document, const Named<std::string>& values);

/// Fills in `values`, which are all but `${node.*}`. Then reports the markers that are left, or that stand where the
/// runner cannot fill them, and any other NUL. Each is written back as text.
void settle_placeholders(Value& document, const Named<std::string>& values, Findings& findings);

/// The value with each marker written as `${name}`, for people.
Value readable(Value value);
/// The value as a job file that resolves to it again: other `${` are escaped.
Value unresolved(Value value);

/// For node.json: the text itself, or a list of its pieces with `{node: NAME}` for each marker.
Value node_pieces(const std::string& text);

}  // namespace sortie::job
