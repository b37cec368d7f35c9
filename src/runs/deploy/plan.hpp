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
  bool use_gitignore = true;                        ///< as the job key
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

/// Reports what SageMaker would refuse, or would accept and then fail to serve. It makes no call.
void check_deployment(const Deployment& deployment, Findings& findings);

/// The container's variables: the user's, and those that tell a framework's server where its script is.
Value environment_of(const Deployment& deployment);

/// The bodies of CreateModel, CreateEndpointConfig and CreateEndpoint, as SDK 2.245 sends them. `defaults` are the
/// SDK's defaults files, which may have tags for each.
Value requests_of(const Plan& plan, const Value& defaults);

// A framework's server loads its script from `code/` in the model's archive.

/// The file that the server loads from the top of `code/`. Empty without an entry point.
std::string script_name(const Deployment& deployment);

/// Lists what goes under `code/` from this machine, and reports what is missing here.
bundle::Manifest scan_code(const Deployment& deployment, bool use_gitignore, Findings& findings);

/// False for a model in S3 that is served as it lies.
bool needs_repacking(const Plan& plan);

/// The files of the repacked model. Those that had to be fetched lie below `scratch`.
bundle::Manifest gather(aws::S3& s3, const Plan& plan, const std::filesystem::path& scratch);

}  // namespace sortie::deploy
