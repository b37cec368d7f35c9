#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/bundle/manifest.hpp"
#include "engines/sagemaker/access.hpp"
#include "runs/deploy/keys.hpp"

namespace sortie::deploy {

/// A deployment as it is asked for.
struct Order {
  Value keys;
  Value place;      ///< a loaded job, for the keys that say where AWS is
  std::string run;  ///< the id of the run whose model it is, if any
  /// In place of `model_data`, for a model that is not in S3 or here: puts it in the folder's `model`.
  std::function<void(const std::filesystem::path&)> fetch_model;
  std::vector<std::filesystem::path> secret_files;  ///< of the run, which stay out of the code
};

/// A deployment with its choices made.
struct Plan {
  Order order;
  Deployment deployment;
  Findings findings;  ///< no errors
  std::string id;
  std::string account;
  std::string role_arn;
  std::string image;
  std::string model_name;
  std::string endpoint_name;
  bundle::Manifest code;              ///< the files on this machine that go under `code/`
  std::optional<aws::S3Uri> archive;  ///< where the repacked model goes; empty when it is served as it lies
  Value requests;                     ///< the three bodies, by operation

  [[nodiscard]] bool uses_own_bucket() const { return !deployment.code_location && !deployment.default_bucket; }
};

/// Checks the order, and only then asks AWS about the account, the role and the names. It changes nothing. Mistakes are
/// one input Error.
Plan make_plan(Order order, sagemaker::Accesses& accesses);

sagemaker::Access& access_for(const Deployment& deployment, sagemaker::Accesses& accesses);

/// The JSON of `deploy`: the names, the image and the model's place.
Value report(const Plan& plan);

}  // namespace sortie::deploy
