#include "core/config/json_file.hpp"

#include "core/base/files.hpp"
#include "core/config/json.hpp"

namespace sortie::config {

std::optional<Value> read_json_file(const std::filesystem::path& file) {
  return read_file_if_present(file).and_then(parse_json);
}

}  // namespace sortie::config
