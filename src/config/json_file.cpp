#include "config/json_file.hpp"

#include "base/files.hpp"
#include "config/json.hpp"

namespace sortie::config {

std::optional<Value> read_json_file(const std::filesystem::path& file) {
  return read_file_if_present(file).and_then(parse_json);
}

}  // namespace sortie::config
