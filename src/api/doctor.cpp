#include "api/doctor.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <utility>

#include "aws/s3.hpp"
#include "aws/staging/upload.hpp"
#include "core/base/environment.hpp"
#include "core/base/parallel.hpp"
#include "core/base/tool.hpp"
#include "core/container/tool.hpp"
#include "engines/local/machine.hpp"
#include "engines/slurm/inspection.hpp"

namespace sortie::api {
namespace {

using enum Diagnosis::State;

/// What a probe found. Its name is in the probe's row.
Diagnosis found(Diagnosis::State state, std::string detail, std::string hint = {}) {
  return {.state = state, .detail = std::move(detail), .hint = std::move(hint)};
}

Diagnosis found(const Error& error) {
  const Finding& cause = error.findings().front();
  if (error.code() == "system.timeout")
    return found(unknown, "could not check: " + cause.message, "run that command yourself to see what it waits for");
  if (error.code() == "aws.denied") return found(unknown, "could not check: " + cause.message, cause.hint);
  return found(failed, cause.message, cause.hint);
}

/// It gives nothing when there is nothing to examine.
using Probe = std::function<std::optional<Diagnosis>()>;

std::optional<Diagnosis> diagnose(std::string name, const Probe& probe) {
  std::optional<Diagnosis> diagnosis;
  try {
    diagnosis = probe();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    diagnosis = found(error);
  }
  if (diagnosis) diagnosis->name = std::move(name);
  return diagnosis;
}

std::string answer_of(Strings argv) {
  const Command command{.argv = std::move(argv)};
  const auto result = run_tool(command, {.timeout = Diagnosis::patience});
  if (result.exit_code != 0) throw tool_error(command, result, "mend or reinstall " + command.argv.front());
  return std::string(trim(result.out));
}

Diagnosis own_folder(const fs::path& folder) {
  constexpr std::uint64_t little_space = 1'000'000'000;
  std::error_code error;
  // It is made on first use.
  fs::path existing = folder;
  while (!fs::exists(existing, error) && existing.has_relative_path()) existing = existing.parent_path();
  if (!fs::is_directory(existing, error) || ::access(existing.c_str(), W_OK | X_OK) != 0) {
    return found(failed, "cannot write in " + existing.string(), "set SORTIE_HOME to a folder of your own");
  }
  const auto free = fs::space(existing, error).available;
  if (error)
    return found(unknown, fmt::format("could not check the space in {}: {}", folder.string(), error.message()));
  const auto detail = fmt::format("{}, {} free", folder.string(), human_bytes(free));
  return free < little_space
             ? found(warning, detail, "make room with `sortie clean`, or set SORTIE_HOME to a larger disk")
             : found(ok, detail);
}

Diagnosis python(const std::string& program) {
  const auto path = find_program(program);
  const std::string hint =
      "local runs need Python 3.8 or later: install it, activate your environment, or set `python`";
  if (!path) return found(absent, "there is no " + program + " on PATH", hint);
  const Strings words =
      split(answer_of({program, "-c",
                       "import sys; print('%d.%d.%d' % sys.version_info[:3] + ' %d' % (sys.version_info >= (3, 8)))"}),
            ' ');
  if (words.size() != 2) return found(failed, path->string() + " does not answer as Python does", hint);
  const auto detail = fmt::format("{} at {}", words[0], path->string());
  return words[1] == "1" ? found(ok, detail) : found(warning, detail, hint);
}

Diagnosis torch(const std::string& program) {
  // Importing it takes seconds.
  constexpr const char* script = R"(import importlib.util, os, runpy
spec = importlib.util.find_spec("torch")
if spec and spec.origin:
    about = runpy.run_path(os.path.join(os.path.dirname(spec.origin), "version.py"))
    gpu = "CUDA " + about["cuda"] if about.get("cuda") else "ROCm " + about["hip"] if about.get("hip") else "the CPU"
    print(about["__version__"] + ", built for " + gpu)
)";
  const std::string version = find_program(program) ? answer_of({program, "-c", script}) : "";
  if (!version.empty()) return found(ok, version);
  return found(absent, program + " has no PyTorch",
               "for local runs without a container, install it or activate your environment");
}

Diagnosis gpus() {
  const Strings visible = local::visible_gpus();
  if (visible.empty())
    return found(absent, "none is visible",
                 "local runs use the CPU; if there is a GPU, check its driver and CUDA_VISIBLE_DEVICES");
  const auto count = counted(visible.size(), "GPU");
  if (!find_program("nvidia-smi"))
    return found(unknown, count + "; could not check the driver: there is no nvidia-smi on PATH",
                 "install NVIDIA's driver");
  const Strings lines =
      split(answer_of({"nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"}), '\n');
  return found(ok, lines.empty() ? count : count + ": " + lines.front());
}

Diagnosis containers() {
  const auto engine = container::ContainerTool::find();
  if (find_program(engine.program)) return found(ok, engine.program + " " + engine.require(Diagnosis::patience));
  return found(absent, "there is no " + engine.program + " on PATH",
               "install Docker or Podman to build images, or to run local jobs in containers");
}

Diagnosis git() {
  if (find_program("git")) return found(ok, answer_of({"git", "--version"}));
  return found(absent, "there is no git on PATH", "install it to use recipes or git_config");
}

Diagnosis aws_module() {
  aws::module_transport();
  return found(ok, "it loads");
}

Diagnosis aws_region(const aws::SessionOptions& options) {
  if (const auto region = aws::find_region(options.region, options.profile)) return found(ok, *region);
  return found(absent, "none is set", "for AWS, set AWS_REGION, `region` in the job, or a region in your AWS profile");
}

/// Says where keys would be looked for. Getting them may take the network, or run the user's own program.
Diagnosis aws_key_source(const aws::SessionOptions& options) {
  if (options.profile.empty() && (variable("AWS_ACCESS_KEY_ID") || variable("AWS_WEB_IDENTITY_TOKEN_FILE")))
    return found(ok, "from the environment");
  const auto profile = aws::read_profile(options.profile);
  for (const char* key : {"aws_access_key_id", "role_arn", "sso_account_id", "login_session", "credential_process"}) {
    if (!profile[key].empty()) return found(ok, "from the profile " + profile.name);
  }
  if (!profile.exists && profile.name != "default") {
    return found(failed, "there is no profile named " + profile.name,
                 "check `profile` and AWS_PROFILE against ~/.aws/config");
  }
  return found(absent, "none in the environment or the profile " + profile.name,
               "for AWS, run `aws configure`; --online also tries an instance's or container's role");
}

Diagnosis default_bucket(aws::Session& session, const std::string& account, const aws::CallOptions& once) {
  const auto bucket = staging::default_bucket(session.region(), account);
  aws::S3 s3(session);
  s3.expect_owner(bucket, account);
  try {
    s3.send({.operation = "HeadBucket", .method = "HEAD", .bucket = bucket}, once);
    return found(ok, bucket);
  } catch (const aws::CallError& error) {
    if (error.failure().status == 404) return found(ok, bucket + ", which the first run that needs it will create");
    if (!error.denied()) throw;
    return found(unknown,
                 fmt::format("could not check {}: these keys may not list it, or another account owns it", bucket),
                 "allow s3:ListBucket on it, or set output_path and code_location to a bucket of your own");
  }
}

void examine_aws(const aws::SessionOptions& options, Progress& progress, std::vector<Diagnosis>& diagnoses) {
  const aws::CallOptions once{.attempts = 1};
  std::optional<aws::Session> session;
  std::string account;
  diagnoses.push_back(*diagnose("aws.identity", [&] {
    if (!aws::find_region(options.region, options.profile))
      return found(unknown, "could not check: no region is set", "set AWS_REGION");
    try {
      const Value identity =
          session.emplace(options, progress).call(aws::Service::sts, "GetCallerIdentity", Value::map(), once);
      account = identity["Account"].text();
      return found(ok, identity["Arn"].text());
    } catch (const aws::CallError& error) {
      if (error.failure().kind != aws::Failure::Kind::no_credentials) throw;
      return found(absent, error.findings().front().message, error.findings().front().hint);
    }
  }));
  if (!account.empty())
    diagnoses.push_back(*diagnose("aws.bucket", [&] { return default_bucket(*session, account, once); }));
}

}  // namespace

std::string_view name_of(Diagnosis::State state) {
  constexpr std::array names{"ok", "absent", "unknown", "warning", "failed"};
  return names.at(std::to_underlying(state));
}

std::vector<Diagnosis> examine_machine(const Job& job, bool online, Engines& engines) {
  const std::string interpreter = job.python.empty() ? "python3" : job.python;
  const aws::SessionOptions access{job.region.value_or(""), job.document["profile"].text()};
  Named<Probe> probes{
      {"runs", [] { return own_folder(runs_folder()); }},
      {"cache", [] { return own_folder(cache_folder()); }},
      {"python", [&] { return python(interpreter); }},
      {"torch", [&] { return torch(interpreter); }},
      {"gpus", gpus},
      {"containers", containers},
      {"git", git},
  };
  for (const auto& name : engine_names()) probes.emplace_back(name, engines.info(name).diagnose);
  probes.emplace_back("aws.module", aws_module);
  probes.emplace_back("aws.region", [&] { return aws_region(access); });
  probes.emplace_back("aws.keys", [&] { return aws_key_source(access); });

  std::vector<std::optional<Diagnosis>> answers(probes.size());
  // All at once, so that tools which hang cost one deadline together.
  parallel_for(
      probes.size(), [&](std::size_t index) { answers[index] = diagnose(probes[index].first, probes[index].second); },
      probes.size());
  std::vector<Diagnosis> diagnoses;
  for (auto& answer : answers) {
    if (answer) diagnoses.push_back(std::move(*answer));
  }
  if (online) examine_aws(access, engines.progress(), diagnoses);
  return diagnoses;
}

std::vector<Diagnosis> examine_job(prepare::Prepared& prepared, bool online, Engines& engines) {
  std::vector<Diagnosis> diagnoses;
  Diagnosis of_job = *diagnose("job", [&] {
    if (online) prepare::check_online(prepared, engines);
    const std::string& backend = prepared.job().backend;
    if (online && backend == "slurm" && !has_errors(prepared.findings)) {
      diagnoses.push_back(*diagnose(
          "slurm.node", [&] { return slurm::probe_node(prepared.job(), prepared.plan(), prepared.findings); }));
      prepared.findings = prepare::finish_findings(std::move(prepared.findings), prepared.expanded,
                                                   prepared.job().document, prepared.allowed());
    }
    if (has_errors(prepared.findings)) return found(failed, "it has errors on " + backend, "mend the findings below");
    return online ? found(ok, "no errors on " + backend)
                  : found(ok, "no errors on " + backend + " that show offline", "--online also asks the engine");
  });
  diagnoses.push_back(std::move(of_job));
  return diagnoses;
}

}  // namespace sortie::api
