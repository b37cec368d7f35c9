#include <fmt/format.h>

#include <ranges>

#include "runs/deploy/deploy.hpp"

namespace sortie::deploy {
namespace {

class Removal {
 public:
  Removal(sagemaker::Access& aws, Record& record) : aws_(aws), record_(record) {}

  void of(const Resource& resource) {
    if (!record_.owns(aws_.session, resource)) return;
    const std::string name = record_.parts[resource.api]["name"].text();
    if (delete_by_name(aws_.session, resource, name)) note(resource.noun, name);
  }

  /// Storage costs little next to an endpoint, so lacking the right to delete the archive is only reported.
  void of_archive() {
    try {
      if (!owns_archive(aws_.s3, record_)) return;
      aws_.s3.remove(aws::S3Uri::of(record_.archive.text()));
      note("repacked model", record_.archive.text());
    } catch (const aws::CallError& error) {
      if (!error.denied()) throw;
      aws_.session.progress().say(fmt::format("{} may still be in S3: {}", record_.archive.text(), error.what()));
    }
  }

  [[nodiscard]] const Value& deleted() const { return deleted_; }

 private:
  void note(std::string_view kind, const std::string& name) {
    aws_.session.progress().say(fmt::format("deleted the {} {}", kind, name));
    deleted_.push(Value::map({{"kind", kind}, {"name", name}}));
  }

  sagemaker::Access& aws_;
  Record& record_;
  Value deleted_ = Value::list();
};

}  // namespace

bool owns_archive(aws::S3& s3, const Record& record) {
  const auto object = record.archive.is_text() ? s3.head(aws::S3Uri::of(record.archive.text())) : std::nullopt;
  return object && aws::header(object->metadata, owner_metadata) == record.id;
}

Value take_down(sagemaker::Access& aws, Record& record) {
  Removal removal(aws, record);
  for (const Resource& resource : std::views::reverse(resources)) removal.of(resource);
  // An unanswered create request may have arrived late. With its configuration gone, no endpoint can appear now.
  for (const Resource& resource : std::views::reverse(resources)) {
    if (record.is_unsure_of(resource)) removal.of(resource);
  }
  removal.of_archive();
  record.forget();
  return removal.deleted();
}

Value delete_deployment(const std::string& reference, sagemaker::Accesses& accesses) {
  auto records = records_of(reference);
  if (records.empty())
    throw input_error("deploy.unknown", reference + " is neither a run nor an endpoint that was deployed from here",
                      "Sortie deletes only what it has a record of: use `aws sagemaker delete-endpoint` for another" +
                          mention_of_records());
  for (const Record& other : take_out_other_accounts(records, accesses)) {
    accesses.at(other.place)
        .session.progress()
        .say(fmt::format("{} in the account {} is left: delete it with that account's keys", other.endpoint_name,
                         other.account));
  }
  only_standing(records, reference, accesses);
  Value deleted = Value::list();
  for (Record& record : records)
    deleted.mutable_items().append_range(take_down(access_for(record, accesses), record).items());
  return Value::map({{"schema", 1}, {"deleted", deleted}});
}

}  // namespace sortie::deploy
