#include "api/finding_value.hpp"

namespace sortie {
namespace {

Value text_or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

}  // namespace

Value findings_value(const Findings& findings) {
  Value list = Value::list();
  for (const auto& finding : findings) {
    const Position& at = finding.position;
    const bool placed = at.source && at.line > 0;
    list.push(Value::map({{"severity", name_of(finding.severity)},
                          {"code", finding.code},
                          {"key", finding.key},
                          {"message", finding.message},
                          {"file", at.source ? Value(at.source->name) : Value()},
                          {"line", placed ? Value(at.line) : Value()},
                          {"column", placed ? Value(at.column) : Value()},
                          {"hint", text_or_null(finding.hint)}}));
  }
  return list;
}

}  // namespace sortie
