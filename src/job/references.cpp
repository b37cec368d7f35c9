#include "job/references.hpp"

#include "core/base/text.hpp"

namespace sortie::job {

Value to_value(const References& references) {
  Value value = Value::map();
  for (const auto& [holder, named] : references) value.set(holder, Strings(named.begin(), named.end()));
  return value;
}

References references_from(const Value& stored) {
  References references;
  for (const auto& entry : stored.entries()) references[entry.key].insert_range(entry.value.texts());
  return references;
}

}  // namespace sortie::job
