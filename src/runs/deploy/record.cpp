#include "runs/deploy/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "runs/record/store.hpp"

namespace sortie::deploy {
namespace {

// Not in the runs folder, because an endpoint outlives `sortie clean`.
fs::path records_folder() { return runs_folder().parent_path() / "deployments"; }

fs::path file_of(const Record& record) { return records_folder() / (record.id + ".json"); }

Value marks_of(const Resource& resource, const Value& request_or_description) {
  Value marks = Value::list();
  for (const auto field : resource.marks) marks.push(config::lookup(request_or_description, field));
  return marks;
}

/// A record that is damaged or of a later format is skipped, and so never acted on.
std::vector<Record> all_records() {
  std::vector<Record> records;
  std::error_code none_yet;
  for (const auto& entry : fs::directory_iterator(records_folder(), none_yet)) {
    if (entry.path().extension() != ".json") continue;
    const Value stored = read_file_if_present(entry.path()).and_then(config::parse_json).value_or(Value());
    if (stored["format"].integer() != Record::format) continue;
    records.push_back({.id = entry.path().stem(),
                       .run = stored["run"].text(),
                       .endpoint_name = stored["endpoint_name"].text(),
                       .account = stored["account"].text(),
                       .place = stored["place"],
                       .archive = stored["archive"],
                       .parts = stored["parts"]});
  }
  std::ranges::sort(records, {}, &Record::id);
  return records;
}

std::optional<Run> run_if_known(const std::string& reference) {
  try {
    return runs::find(reference);
  } catch (const Error& error) {
    if (error.code() != "run.unknown") throw;
    return std::nullopt;
  }
}

}  // namespace

void Record::save() const {
  const Value stored = Value::map({{"format", format},
                                   {"run", run},
                                   {"endpoint_name", endpoint_name},
                                   {"account", account},
                                   {"place", place},
                                   {"archive", archive},
                                   {"parts", parts}});
  write_file(file_of(*this), config::to_json(stored, config::JsonStyle::pretty) + "\n", 0600);
}

void Record::forget() const { remove_tree(file_of(*this)); }

void Record::note_sending(const Resource& resource, const Value& request) {
  Record noted = *this;
  noted.parts.set(resource.api, Value::map({{"name", request[resource.name_field()]},
                                            {"marks", marks_of(resource, request)},
                                            {"sent", seconds_since_1970(now())}}));
  noted.save();
  *this = std::move(noted);
}

void Record::note_refused(const Resource& resource) {
  parts.erase(resource.api);
  save();
}

bool Record::owns(aws::Session& session, const Resource& resource) {
  // AWS takes a signature from a clock that is 5 minutes off, and retries take a few more.
  constexpr double leeway_seconds = 600;
  if (!parts.contains(resource.api)) return false;
  Value& part = parts.slot(resource.api);
  const auto description = describe(session, resource, part["name"].text());
  if (!description) return false;
  const double created = (*description)["CreationTime"].number();
  if (part.contains("created")) return part["created"].number() == created;
  if (marks_of(resource, *description) != part["marks"] || std::abs(created - part["sent"].number()) > leeway_seconds)
    return false;
  part.set("created", created);
  return true;
}

bool Record::is_unsure_of(const Resource& resource) const {
  return parts.contains(resource.api) && !parts[resource.api].contains("created");
}

std::vector<Record> records_of(const std::string& reference) {
  const auto all = all_records();
  std::vector<Record> found;
  std::ranges::copy_if(all, std::back_inserter(found),
                       [&](const Record& each) { return each.endpoint_name == reference || each.id == reference; });
  if (!found.empty() || reference.empty()) return found;
  // A run that has been cleaned is still known here by its id.
  const auto run = run_if_known(reference);
  const std::string id = run ? run->id : reference;
  std::ranges::copy_if(all, std::back_inserter(found), [&](const Record& each) { return each.run == id; });
  if (!found.empty() || !run) return found;
  throw input_error("deploy.unknown", fmt::format("the run {} has no deployment", id),
                    fmt::format("`sortie deploy {} instance_type=TYPE` makes one{}", id, mention_of_records()));
}

std::string mention_of_records() {
  Strings names;
  for (const Record& record : all_records()) names.push_back(record.endpoint_name);
  return names.empty() ? "" : "; deployed from here: " + join(names, ", ");
}

sagemaker::Access& access_for(const Record& record, sagemaker::Accesses& accesses) {
  sagemaker::Access& aws = accesses.at(record.place);
  const std::string account = aws.session.identity().account;
  if (account == record.account) return aws;
  throw input_error(
      "deploy.other-account",
      fmt::format("{} is in the account {}, and these keys are of {}", record.endpoint_name, record.account, account),
      "use the keys or the AWS_PROFILE that it was deployed with");
}

std::vector<Record> take_out_other_accounts(std::vector<Record>& records, sagemaker::Accesses& accesses) {
  std::vector<Record> own;
  std::vector<Record> others;
  for (const Record& record : records)
    (accesses.at(record.place).session.identity().account == record.account ? own : others).push_back(record);
  if (own.empty()) return {};
  records = std::move(own);
  return others;
}

std::optional<Record> only_standing(std::vector<Record>& records, const std::string& reference,
                                    sagemaker::Accesses& accesses) {
  std::optional<Record> standing;
  Strings names;
  for (Record& record : records) {
    if (!record.owns(access_for(record, accesses).session, endpoint_resource)) continue;
    standing = record;
    names.push_back(fmt::format("{} in {} (id {})", record.endpoint_name, record.place["region"].text(), record.id));
  }
  if (names.size() <= 1) return standing;
  throw input_error("deploy.ambiguous", fmt::format("{} has {} endpoints", reference, names.size()),
                    "give the name or the id of one: " + join(names, ", "));
}

}  // namespace sortie::deploy
