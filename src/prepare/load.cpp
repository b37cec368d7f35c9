#include <algorithm>

#include "job/instance_names.hpp"
#include "job/keys.hpp"
#include "job/one_off.hpp"
#include "job/rules/rules.hpp"
#include "prepare/stages.hpp"

namespace sortie::prepare {
namespace {

/// SageMaker's toolkit would lose what the script writes in its working folder.
void prefer_our_runner(Value& document) {
  if (document["runner"].is_null() || lower(document["runner"].text()) == "auto") document.set("runner", "sortie");
  // Whoever asks for the toolkit gets its way of importing too.
  if (lower(document["runner"].text()) == "toolkit") document.erase("code_on_pythonpath");
}

}  // namespace

Loaded load(const Request& request) {
  const Strings names = engine_names();
  Loaded loaded{.references = request.references, .findings = request.findings};
  auto& [document, references, findings] = loaded;
  document = job::load_layers(request.origin, names, findings, &references);
  job::settle_instance_names(document, findings);
  // An engine may hand the job to another, which then adapts it too.
  std::string engine;
  do {
    engine = lower(document["backend"].text());
    if (!std::ranges::contains(names, engine)) {
      job::decode(document, job_shape(), findings);
      throw Error(ErrorKind::input, rules::finish_findings(std::move(findings), document, {}));
    }
    Engines::info(engine).adapt(document, findings);
  } while (lower(document["backend"].text()) != engine);
  if (job::is_one_off(request.origin) && Engines::info(engine).abilities.training_jobs) prefer_our_runner(document);
  const std::string stored_for = request.origin.stands_alone ? lower(request.origin.file["backend"].text()) : "";
  Engines::info(engine).add_defaults(document, stored_for, findings);
  return loaded;
}

}  // namespace sortie::prepare
