// Lets the tests in this folder drive the aws and staging layers, with the real module.
// Each line of standard input is a JSON command; each line of standard output is its outcome.

#include <array>
#include <iostream>

#include "aws/s3.hpp"
#include "aws/staging/download.hpp"
#include "aws/staging/upload.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/config/json.hpp"

namespace sortie {
namespace {

using aws::S3;
using aws::S3Uri;

struct Recorder : Progress {
  void say(std::string_view line) override {
    const std::scoped_lock lock(mutex);
    lines.emplace_back(line);
  }
  std::mutex mutex;
  Strings lines;
};

aws::Service service_named(const Value& id) {
  auto service = aws::Service::batch;
  while (aws::facts_of(service).id != id.text()) service = static_cast<aws::Service>(static_cast<int>(service) + 1);
  return service;
}

S3Uri uri(const Value& command, std::string_view key = "uri") { return S3Uri::of(command[key].text()); }

aws::PutOptions put_options(const Value& command) {
  aws::PutOptions options{.kms_key = command["kms_key"].text(), .only_if_absent = command["only_if_absent"].boolean()};
  for (const auto& entry : command["metadata"].entries()) options.metadata.emplace_back(entry.key, entry.value.text());
  return options;
}

Value stage(S3& s3, const std::string& verb, const Value& command) {
  const fs::path path = command["path"].text();
  if (verb == "fetch_archive") return staging::fetch_archive(s3, uri(command), path);
  if (verb == "fetch_prefix") return staging::fetch_prefix(s3, uri(command), path);
  Findings findings;
  const auto manifest = staging::scan_input(path, "path", findings);
  if (has_errors(findings)) throw Error(ErrorKind::input, findings);
  if (verb == "put_bundle") {
    constexpr std::array outcomes{"already_there", "copied", "uploaded"};
    return outcomes.at(static_cast<std::size_t>(staging::put_bundle(s3, manifest, uri(command))));
  }
  if (verb != "put_input") throw input_error("probe.unknown", verb);
  staging::put_input(s3, manifest, uri(command));
  return staging::input_uri(uri(command), manifest).text();
}

Value ask(S3& s3, const std::string& verb, const Value& command) {
  if (verb == "call") {
    return s3.session().call(service_named(command["service"]), command["operation"].text(), command["input"],
                             {.at_most_once = command["at_most_once"].boolean()});
  }
  if (verb == "endpoint")
    return aws::endpoint_of(aws::read_profile(""), service_named(command["service"]), command["region"].text()).origin;
  if (verb == "identity") return s3.session().call(aws::Service::sts, "GetCallerIdentity")["Arn"];
  if (verb == "key_id") return s3.session().credentials().id;
  if (verb == "head_bucket") return s3.head_bucket(uri(command).bucket);
  if (verb == "read") return s3.read(uri(command));
  if (verb == "metadata") return Value::map_of(s3.head(uri(command)).value().metadata);
  if (verb == "list") {
    auto keys = Value::list();
    for (const auto& object : s3.list(uri(command))) keys.push(object.key);
    return keys;
  }
  return stage(s3, verb, command);
}

Value perform(S3& s3, const Value& command) {
  const auto& verb = command["do"].text();
  const fs::path path = command["path"].text();
  if (verb == "put") {
    s3.put(uri(command), command["text"].text(), put_options(command));
  } else if (verb == "upload") {
    s3.upload(uri(command), [&](const aws::Sink& sink) { sink(read_file(path)); }, put_options(command));
  } else if (verb == "copy") {
    s3.copy(uri(command), s3.head(uri(command)).value(), uri(command, "to"), put_options(command));
  } else if (verb == "default_bucket") {
    staging::ensure_default_bucket(s3, s3.session().identity().account);
  } else if (verb == "put_beside") {
    staging::put_beside(s3, uri(command), {{"node.json", command["text"].text()}});
  } else if (verb == "remove") {
    s3.remove(uri(command));
  } else {
    return ask(s3, verb, command);
  }
  return {};
}

Value report(const Error& error) {
  auto outcome =
      Value::map({{"code", error.code()}, {"message", error.what()}, {"hint", error.findings().front().hint}});
  if (const auto* call = dynamic_cast<const aws::CallError*>(&error)) {
    outcome.set("name", call->failure().name);
    outcome.set("status", call->failure().status);
    outcome.set("maybe_carried_out", call->failure().maybe_carried_out);
  }
  return outcome;
}

void serve() {
  Recorder progress;
  aws::Session session({}, progress);
  S3 s3(session);
  for (std::string line; std::getline(std::cin, line);) {
    Value outcome;
    try {
      outcome.set("result", perform(s3, config::parse_json(line).value()));
    } catch (const Error& error) {
      outcome.set("error", report(error));
    }
    outcome.set("said", std::exchange(progress.lines, {}));
    std::cout << config::to_json(outcome) << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace sortie

int main() try {
  sortie::catch_interrupts();
  sortie::serve();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
