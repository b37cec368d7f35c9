#pragma once

#include <string>
#include <vector>

#include "core/base/finding.hpp"

/// The local paths that a requirements file or a pyproject.toml names.
namespace sortie::node {

struct RequiredPath {
  enum class Kind {
    list,     ///< another requirements file
    package,  ///< a project's folder, or an archive
    links,    ///< where pip looks for archives
    index,    ///< a package index
  };

  Kind kind = Kind::package;
  std::string path;  ///< as written, less `file:`, extras and markers
  Position position;
  bool is_conditional = false;  ///< it has a marker, and so may not apply to the nodes
};

/// Those that hold a variable are passed over: only the node knows them.
std::vector<RequiredPath> paths_in_requirements(const std::shared_ptr<const Source>& file);

/// Those that a single line shows: `NAME @ file:PATH`, and `path = "PATH"` among uv's sources or Poetry's dependencies.
std::vector<RequiredPath> paths_in_pyproject(const std::shared_ptr<const Source>& file);

/// Whether pip takes this for a wheel or a source archive.
bool is_package_archive(std::string_view name);

}  // namespace sortie::node
