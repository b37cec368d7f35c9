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
  /// Whether the resource of that name exists and is this deployment's. Its creation time then identifies it.
  bool owns(aws::Session& session, const Resource& resource);
  /// Whether its create request was sent, but the resource has never been seen.
  [[nodiscard]] bool is_unsure_of(const Resource& resource) const;
};

/// The records of an endpoint's name, of a record's id, or else of a run as `runs::find` takes it. None when the
/// reference is none of these, and an input Error for a run that has no deployment.
std::vector<Record> records_of(const std::string& reference);

/// Ends a hint with the endpoints that have a record, since they may outlive their runs. Empty when there is none.
std::string mention_of_records();

/// Access to the AWS account of the record. In another account all its resources would seem to be gone.
sagemaker::Access& access_for(const Record& record, sagemaker::Accesses& accesses);

/// Removes and returns the records that belong to other AWS accounts. If all do, none
/// is removed, and `access_for` reports it.
std::vector<Record> take_out_other_accounts(std::vector<Record>& records, sagemaker::Accesses& accesses);

/// The record whose endpoint still exists. An input Error when several do.
std::optional<Record> only_standing(std::vector<Record>& records, const std::string& reference,
                                    sagemaker::Accesses& accesses);

}  // namespace sortie::deploy
