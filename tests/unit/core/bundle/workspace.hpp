#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/tool.hpp"
#include "core/bundle/manifest.hpp"
#include "support/findings.hpp"

namespace sortie::bundle {

/// A folder to build trees in, with a home folder of its own so that the developer's git settings play no part.
class Workspace : public testing::Test {
 protected:
  void SetUp() override {
    set("HOME", root / "home");
    set("XDG_CONFIG_HOME", root / "home/.config");
    set("SORTIE_HOME", root / "sortie");
    set("GIT_CONFIG_NOSYSTEM", "1");
    set("GIT_CONFIG_GLOBAL", root / "home/.gitconfig");
    write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
  }

  void TearDown() override {
    for (const auto& [name, value] : saved_)
      value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
  }

  void write(const std::string& path, std::string_view text = "x", unsigned mode = 0644) const {
    // Not `write_file`, which waits for the disk.
    make_folders((root / path).parent_path());
    Descriptor::open(root / path, O_WRONLY | O_CREAT | O_TRUNC, mode).write(text);
  }
  void link(const std::string& path, const std::string& target) const { fs::create_symlink(target, root / path); }
  std::string run(const std::string& folder, Strings argv) const {
    return tool_output({.argv = std::move(argv), .folder = root / folder});
  }

  Manifest scan_of(const std::string& folder) {
    return scan({.items = {{.from = root / folder, .key = "source_dir"}}}, findings);
  }

  Strings paths_of(const std::string& folder) {
    Strings paths;
    for (const auto& file : scan_of(folder).files) paths.push_back(file.path);
    return paths;
  }

  TemporaryFolder temporary;
  fs::path root = fs::canonical(temporary.path());
  Findings findings;

 private:
  void set(const std::string& name, const std::string& value) {
    saved_.emplace_back(name, variable(name));
    ::setenv(name.c_str(), value.c_str(), 1);
  }

  Named<std::optional<std::string>> saved_;
};

}  // namespace sortie::bundle
