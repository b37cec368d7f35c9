#pragma once

#include <string>
#include <string_view>

#include "job/job.hpp"
#include "job/node/code.hpp"

/// Whether one of AWS's images can run on an instance type.
namespace sortie::engines {

/// The version of PyTorch that the job's requirements or `setup` ask for at least. Empty when they name none.
std::string pytorch_installed_by(const Job& job, const node::Code& code);

struct ImageOnInstance {
  std::string image;
  std::string instance_type;
  std::string installed_pytorch;  ///< see above
};

/// Reports `image.wrong-instance`: an error, or a warning where the job installs a newer PyTorch that may cure it.
/// Nothing is assumed of an image that is not AWS's.
void check_image_fit(const ImageOnInstance& choice, const Value& document, Findings& findings);

}  // namespace sortie::engines
