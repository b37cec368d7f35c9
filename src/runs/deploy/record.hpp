#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/sagemaker/access.hpp"
#include "runs/deploy/resources.hpp"

namespace sortie::deploy {

/// What one deployment has asked AWS to create. Each thing is on disk before AWS hears of it, so that a deployment
/// whose launcher was killed can still be removed. docs/deploy.md describes the file.
struct Record {
  static constexpr int format = 1;

  std::string id;
  std::string run;
  std::string endpoint_name;
  std::string account;
  Value place;    ///< `region` and `profile`
  Value archive;  ///< the URI of the repacked model
  Value parts;    ///< by `Resource::api`: `name`, `marks`, `sent` and, once it has been seen, `created`

  void save() const;
  void forget() const;

  void note_sending(const Resource& resource, const Value& request);
  void note_refused(const Resource& resource);
  /// Whether the thing of that name exists and is this deployment's. From then on it is known by its time of creation.
  bool owns(aws::Session& session, const Resource& resource);
  /// Asked for, but never seen.
  [[nodiscard]] bool is_unsure_of(const Resource& resource) const;
};

/// The records of an endpoint's name, of a record's id, or else of a run as `runs::find` takes it. None when the
/// reference is none of these, and an input Error for a run that has no deployment.
std::vector<Record> records_of(const std::string& reference);

/// Ends a hint with the endpoints that have a record, since they may outlive their runs. Empty when there is none.
std::string mention_of_records();

/// AWS, as the account that the record was made in. In any other, all that it lists would seem to be gone.
sagemaker::Access& access_for(const Record& record, sagemaker::Accesses& accesses);

/// Takes out the records of accounts that the present keys are not of, and returns them. If that is all of them, none
/// is taken, and `access_for` says so.
std::vector<Record> take_out_other_accounts(std::vector<Record>& records, sagemaker::Accesses& accesses);

/// Of several, the one whose endpoint stands. An input Error when more than one does.
std::optional<Record> only_standing(std::vector<Record>& records, const std::string& reference,
                                    sagemaker::Accesses& accesses);

}  // namespace sortie::deploy
