#include "engines/node_access.hpp"

namespace sortie::engines {

Strings words_on_node(const std::string& output, const Visit& visit) {
  constexpr const char* enter =
      R"sh([ -r "$0" ] && exec sh "$0" "$@"; )sh"
      R"sh(echo "sortie: the script is not running on this node: it is being set up, or has ended" >&2; exit 125)sh";
  Strings words{"sh", "-c", enter, output + "/visit.sh"};
  words.append_range(visit.words);
  return words;
}

Strings stream_options(const Visit& visit) {
  Strings options;
  if (visit.has_input) options.emplace_back("-i");
  if (visit.has_terminal) options.emplace_back("-t");
  return options;
}

}  // namespace sortie::engines
