#pragma once

#include "engines/engine.hpp"

namespace sortie::engines {

/// One page of the files `folder`/HOST.log, as `Engine::logs` gives it. `hosts` are in rank order.
LogPage read_log_files(const fs::path& folder, const Strings& hosts, const Value& cursor, std::optional<int> rank);

}  // namespace sortie::engines
