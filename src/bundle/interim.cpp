// A plain first version, without ignore rules, links or a cache. The full scan and packer replace this whole file.
#include <algorithm>
#include <map>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/tool.hpp"
#include "bundle/pack.hpp"
namespace sortie::bundle {
const File* Manifest::find(std::string_view p) const {
  for (auto& f : files)
    if (f.path == p) return &f;
  return nullptr;
}
Manifest scan(const Contents& c, Findings&) {
  std::map<std::string, File> m;
  for (auto& i : c.items) {
    if (fs::is_directory(i.from)) {
      for (auto& e : fs::recursive_directory_iterator(i.from))
        if (e.is_regular_file()) {
          std::string p = (fs::path(i.to) / e.path().lexically_relative(i.from));
          m[p] = {.path = p, .from = e.path()};
        }
    } else
      m[i.to] = {.path = i.to, .from = i.from};
  }
  Manifest r;
  Digest d;
  for (auto& [k, f] : m) {
    r.files.push_back(f);
    d.add(k);
    d.add(read_file(f.from));
  }
  r.digest = d.hex();
  return r;
}
void store(const Manifest& m, const fs::path& to, Progress&) {
  TemporaryFolder t;
  for (auto& f : m.files) write_file(t.path() / f.path, read_file(f.from));
  tool_output({.argv = {"tar", "czf", to, "-C", t.path(), "."}});
}
}  // namespace sortie::bundle
