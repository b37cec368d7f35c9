#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "api/jobs.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/finding_text.hpp"
#include "core/base/encoding.hpp"
#include "core/base/files.hpp"
#include "core/catalog/limits.hpp"
#include "core/config/json.hpp"
#include "core/config/merge.hpp"
#include "job/exposed_secrets.hpp"
#include "prepare/stages.hpp"
#include "runs/control.hpp"
#include "runs/deploy/deploy.hpp"
#include "runs/deploy/invoke.hpp"

namespace sortie::cli {
namespace {

/// The AWS settings in the user's config.yaml, sortie.yaml and the SDK's defaults files.
Value usual_place(const Arguments& arguments) {
  const job::Origin target{.file = Value::map(), .on = arguments.one("--on").value_or("sagemaker")};
  return prepare::load({.origin = target}).document;
}

Run run_to_deploy(const Arguments& arguments, Engines& engines) {
  job::Origin target{.file = Value::map(), .on = arguments.one("--on")};
  for (const auto& word : arguments.all("KEY")) {
    if (target.on && (word.starts_with("region=") || word.starts_with("profile="))) target.overrides.push_back(word);
  }
  return runs::locate(*arguments.one("RUN"), target, engines);
}

deploy::Order order_from(const Arguments& arguments, Engines& engines, sagemaker::Accesses& accesses) {
  deploy::Order order = deploy::order_for(run_to_deploy(arguments, engines), {}, engines, accesses);
  order.place = usual_place(arguments);
  // A run from another back end has none.
  if (order.keys["role"].is_null()) order.keys.set_if_given("role", order.place["role"]);
  Findings findings;
  for (const auto& word : arguments.all("KEY")) config::apply_override(order.keys, word, findings);
  if (has_errors(findings)) throw Error(ErrorKind::input, std::move(findings));
  return order;
}

void hide_variables(const Value& variables, Console& console) {
  for (auto& [name, secret] : job::secrets_among(variables)) console.hide(std::move(secret));
}

void print_deployment_plan(const deploy::Plan& plan, Console& console) {
  if (console.json()) {
    Value answer = deploy::report(plan);
    answer.set("requests", plan.requests);
    answer.set("findings", api::findings_value(plan.findings));
    return console.print_json(answer);
  }
  if (plan.archive) console.print(fmt::format("The model is repacked as {}\n\n", plan.archive->text()));
  for (const auto& request : plan.requests.entries()) {
    console.print(fmt::format("{} {}\n", Console::paint(request.key, Colour::bold, Stream::out),
                              config::to_json(request.value, config::JsonStyle::pretty)));
  }
}

Exit delete_deployment(const Arguments& arguments, Console& console) {
  for (const char* name : {"KEY", "--plan", "--detach", "--on"}) {
    if (arguments.has(name))
      throw input_error("cli.usage", fmt::format("--delete does not go with {}", name),
                        "write `sortie deploy RUN --delete`, or give an endpoint's name for RUN");
  }
  sagemaker::Accesses accesses(console);
  const Value answer = deploy::delete_deployment(*arguments.one("RUN"), accesses);
  if (answer["deleted"].size() == 0) console.say("nothing that it created is left");
  if (console.json()) console.print_json(answer);
  return Exit::fine;
}

Exit deploy_run(const Arguments& arguments, Console& console) {
  if (arguments.has("--delete")) return delete_deployment(arguments, console);
  Engines engines(console);
  sagemaker::Accesses accesses(console);
  deploy::Order order = order_from(arguments, engines, accesses);
  hide_variables(order.keys["env"], console);
  const deploy::Plan plan = deploy::make_plan(std::move(order), accesses);
  hide_variables(plan.deployment.document["env"], console);  // The SDK's defaults files may have given them.
  console.print(findings_text(plan.findings), Stream::err);
  if (arguments.has("--plan")) {
    print_deployment_plan(plan, console);
    return Exit::fine;
  }
  take_any_end_as_ctrl_c();
  const bool waits = !arguments.has("--detach");
  const Value answer = deploy::deploy(plan, waits, accesses);
  console.say(fmt::format("the endpoint {}, and costs money until `sortie deploy {} --delete`",
                          waits ? "serves" : "is being created", plan.endpoint_name));
  if (console.json()) {
    console.print_json(answer);
  } else {
    console.print(plan.endpoint_name + "\n");
  }
  return Exit::fine;
}

deploy::Payload payload_from(const Arguments& arguments) {
  const std::string type = arguments.one("--content-type").value_or("");
  if (arguments.has("FILE") == arguments.has("--data"))
    throw input_error("cli.usage", "give the request once", "as FILE, as - for standard input, or with --data");
  if (const auto data = arguments.one("--data")) return deploy::payload_of(*data, {}, type);
  const fs::path file = *arguments.one("FILE");
  if (file != "-" && (!fs::exists(file) || fs::is_directory(file)))
    throw input_error("job.missing-file", "there is no file " + file.string(), "to send the text itself, use --data");
  // Read just past the limit, which is enough to refuse a larger body.
  const auto limit = static_cast<std::size_t>(catalog::limit("hosting.payload.bytes").most) * 2;
  return deploy::payload_of(Descriptor::open(file == "-" ? "/dev/stdin" : file, O_RDONLY).read_all(limit), file, type);
}

Exit invoke_endpoint(const Arguments& arguments, Console& console) {
  const deploy::Payload request = payload_from(arguments);
  Engines engines(console);
  sagemaker::Accesses accesses(console);
  const std::string reference = *arguments.one("ENDPOINT");
  auto [name, place] = arguments.has("--region") ? deploy::Target{reference} : deploy::find_target(reference, accesses);
  if (place.is_null()) place = usual_place(arguments);
  place.set_if_given("region", arguments.one("--region"));
  const auto answer =
      deploy::invoke(accesses.at(place).session, name, request,
                     Value::map({{"Accept", arguments.one("--accept").value_or(deploy::usual_accept(request))}}));
  if (!console.json()) {
    console.print_log(answer.body);
    if (::isatty(STDOUT_FILENO) == 1 && !answer.body.ends_with('\n')) console.print_log("\n");
    return Exit::fine;
  }
  console.print_json(Value::map({{"schema", 1},
                                 {"endpoint_name", name},
                                 {"content_type", answer.content_type},
                                 {"body", deploy::readable_body(answer)},
                                 {"body_base64", to_base64(answer.body)}}));
  return Exit::fine;
}

}  // namespace

void take_any_end_as_ctrl_c() {
  std::signal(SIGPIPE, SIG_IGN);
  for (const int number : {SIGTERM, SIGHUP}) {
    // Leave a signal ignored if it already is, as under nohup.
    if (std::signal(number, [](int) { std::raise(SIGINT); }) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

std::vector<CommandSpec> deploy_commands() {
  using enum Parameter::Takes;
  return {
      {"deploy",
       "Serve a run's model from a SageMaker endpoint",
       "sortie deploy last instance_type=ml.m5.xlarge entry_point=serve.py",
       {{"RUN", one_required,
         "A run's id, the start of one, its name, or last; with --delete, also an endpoint's name"},
        {"KEY", many, "key=value, such as instance_type, endpoint_name, entry_point, source_dir or env.NAME"},
        {"--plan", nothing, "Print the requests, and create nothing"},
        {"--detach", nothing, "Do not wait until the endpoint serves", "", "-d"},
        {"--delete", nothing, "Delete the endpoint, its configuration, its model and the repacked archive"},
        {"--on", one, "Look for RUN by name on this target or back end, even if Sortie did not start it", "NAME"}},
       deploy_run},
      {"invoke",
       "Send an endpoint a request, and print its answer",
       "sortie invoke last --data '[[0.5, 1.5]]'",
       {{"ENDPOINT", one_required, "An endpoint's name, or the run that was deployed"},
        {"FILE", one, "The request, or - for standard input"},
        {"--data", one, "The request itself, in place of FILE", "TEXT"},
        {"--content-type", one, "Its type; by default from FILE's name, or else JSON if it is JSON", "TYPE"},
        {"--accept", one,
         "The type of answer to ask for; by default the request's own if that is JSON, CSV or NumPy, else JSON",
         "TYPE"},
        {"--region", one, "Take ENDPOINT as the name of an endpoint in this region", "REGION"}},
       invoke_endpoint},
  };
}

}  // namespace sortie::cli
