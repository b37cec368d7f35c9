#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "api/doctor.hpp"
#include "api/jobs.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/finding_text.hpp"
#include "cli/job_commands.hpp"

namespace sortie::cli {
namespace {

std::string text_of(const Diagnosis& diagnosis) {
  constexpr std::array colours{Colour::green, Colour::faint, Colour::cyan, Colour::yellow, Colour::red};
  const auto state = Console::paint(fmt::format("{:<8}", api::name_of(diagnosis.state)),
                                    colours.at(std::to_underlying(diagnosis.state)), Stream::out);
  const std::string next_line = "\n" + std::string(22, ' ');
  return fmt::format("{} {:<12} {}{}\n", state, diagnosis.name, replace_all(diagnosis.detail, "\n", next_line),
                     diagnosis.hint.empty() ? "" : next_line + "hint: " + diagnosis.hint);
}

Value value_of(const Diagnosis& diagnosis) {
  return Value::map({{"name", diagnosis.name},
                     {"state", api::name_of(diagnosis.state)},
                     {"detail", diagnosis.detail},
                     {"hint", diagnosis.hint.empty() ? Value() : Value(diagnosis.hint)}});
}

Exit doctor(const Arguments& arguments, Console& console) {
  if (arguments.has("--on") && !arguments.has("JOB")) {
    throw input_error("cli.usage", "--on chooses where a job runs, and there is no job",
                      "run `sortie doctor JOB --on NAME`");
  }
  const bool online = arguments.has("--online");
  Engines engines(console);
  std::optional<prepare::Prepared> prepared;
  if (arguments.has("JOB")) {
    prepared = runs::plan_job(runs::job_set_of(request_from(arguments)).member(0).alternatives.front(), engines);
    console.mask().hide_those_of(prepared->job().document);
  }
  auto diagnoses = api::examine_machine(prepared ? prepared->job() : Job{}, online, engines);
  if (prepared) diagnoses.append_range(api::examine_job(*prepared, online, engines));
  const Findings findings = prepared ? prepared->findings : Findings{};

  if (console.json()) {
    Value checks = Value::list();
    for (const auto& diagnosis : diagnoses) checks.push(value_of(diagnosis));
    console.print_json(Value::map({{"schema", 1}, {"checks", checks}, {"findings", api::findings_value(findings)}}));
  } else {
    for (const auto& diagnosis : diagnoses) console.print(text_of(diagnosis));
    if (!findings.empty()) console.print("\n" + findings_text(findings), Stream::err);
  }
  if (has_errors(findings)) return Exit::bad_input;
  return std::ranges::contains(diagnoses, Diagnosis::State::failed, &Diagnosis::state) ? Exit::outside_failure
                                                                                       : Exit::fine;
}

}  // namespace

CommandSpec doctor_command() {
  using enum Parameter::Takes;
  return {"doctor",
          "Show what this machine has and lacks, and what to do about it",
          "sortie doctor job.yaml --on sagemaker --online",
          {{"JOB", one, "A job file to check as well"},
           {"OVERRIDE", many, "dotted.key=value, merged over the job"},
           {"--on", one, "A target of the job, or a back end", "NAME"},
           {"--online", nothing, "Also ask AWS who you are, and the job's engine whether it would take the job"}},
          doctor};
}

}  // namespace sortie::cli
