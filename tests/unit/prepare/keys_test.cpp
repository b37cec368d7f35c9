// Walks the table of keys: on every back end, each key must change the plan or draw a finding.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <set>

#include "core/base/files.hpp"
#include "core/config/json.hpp"
#include "core/config/merge.hpp"
#include "core/config/path.hpp"
#include "core/config/read.hpp"
#include "prepare/pipeline.hpp"

namespace sortie::prepare {
namespace {

using job::Shape;

struct Engine {
  const char* name;
  const char* job;
};

void PrintTo(const Engine& engine, std::ostream* out) { *out << engine.name; }

constexpr std::array engines{
    Engine{"local", "{backend: local, entry_point: train.py}"},
    Engine{"local_containers", "{backend: local, entry_point: train.py, image_uri: img, local: {container: true}}"},
    Engine{"sagemaker",
           "{backend: sagemaker, entry_point: train.py, role: r, instance_type: ml.g5.xlarge, region: us-west-2,"
           " framework_version: 2.5.1}"},
    Engine{"sagemaker_with_our_runner",
           "{backend: sagemaker, entry_point: train.py, role: r, instance_type: ml.g5.xlarge, region: us-west-2,"
           " framework_version: 2.5.1, runner: sortie}"},
    Engine{"batch",
           "{backend: batch, entry_point: train.py, role: r, instance_type: ml.g5.xlarge, region: us-west-2,"
           " framework_version: 2.5.1, queue: {name: q}}"},
    Engine{"slurm", "{backend: slurm, entry_point: train.py}"},
    Engine{"kubernetes", "{backend: kubernetes, entry_point: train.py, image_uri: img}"},
    Engine{"kubernetes_without_runner", "{backend: kubernetes, image_uri: img, kubernetes: {start: image}}"},
};

/// Keys that no plan shows, and that are not tried, with all below them.
constexpr std::array outside_the_plan{// They make the job, or say when it starts and how it is followed.
                                      "backend", "targets", "vars", "instance_aliases", "training_recipe", "git_config",
                                      "sweep", "fallback", "after", "max_pending", "allow", "wait", "logs", "on_end",
                                      // `sortie metrics` and `sortie list` read them from the run's folder.
                                      "metric_definitions", "objective", "note",
                                      // They serve a build, or a call to AWS.
                                      "image.build_args", "image.options", "image.repository", "profile",
                                      // It asks for what a job without a distribution does anyway.
                                      "distribution.parameter_server"};

/// What a job must also have for a key, or those below it, to mean something.
struct Company {
  const char* key;
  const char* keys;
};

constexpr std::array companies{
    Company{"argument_style", "{hyperparameters: {a: [1]}}"},
    Company{"entry_point_on_nodes", "{entry_point: train.py}"},
    Company{"distribution.pytorchddp.custom_mpi_options", "{distribution: {pytorchddp: {enabled: true}}}"},
    Company{"distribution.smdistributed.dataparallel.custom_mpi_options",
            "{distribution: {smdistributed: {dataparallel: {enabled: true}}}}"},
    Company{"distribution.smdistributed.modelparallel.enabled",
            "{distribution: {smdistributed: {modelparallel: {parameters: {partitions: 2}}}}}"},
    Company{"distribution.smdistributed.modelparallel.parameters",
            "{distribution: {smdistributed: {modelparallel: {enabled: true}}}}"},
    Company{"ignore_patterns", "{source_dir: code}"},
    Company{"image", "{image_uri: null}"},
    Company{"inputs", "{kubernetes: {storage: {claim: c}}}"},
    Company{"kubernetes.elastic", "{kubernetes: {kind: HyperPodPyTorchJob}}"},
    Company{"kubernetes.ray", "{kubernetes: {kind: RayJob}}"},
    // Without a rule of the job's own, one is added that is named after the time.
    Company{"profiler_config.profile_params", "{profiler_config: {}, rules: [{name: r, kind: profiler}]}"},
    Company{"use_gitignore", "{source_dir: code}"},
};

/// A finding with one of these codes says of a whole map that it is not used.
constexpr std::array refusals{"job.other-backend",       "job.not-honoured", "input.not-honoured",
                              "input.unreachable",       "local.not-here",   "slurm.not-a-path",
                              "kubernetes.needs-runner", "image.unused",     "recipe.missing"};

/// These would show that the test's own value was bad.
constexpr std::array misfits{"job.wrong-type", "job.unknown-choice", "job.out-of-range", "job.missing-key"};

Value yaml(const char* text) { return config::parse({.name = "job.yaml", .text = text}); }

/// The least that a record must have.
Value least_of(const Shape& record);

/// Values of the shape, other than records.
Value::List samples_of(const Shape& shape) {
  using enum Shape::Kind;
  Value::List samples;
  for (const auto& alternative : shape.alternatives) samples.append_range(samples_of(*alternative));
  for (const auto& choice : shape.choices) samples.emplace_back(choice);
  for (const Value& inner : shape.element ? samples_of(*shape.element) : Value::List()) {
    samples.push_back(shape.kind == list ? Value::list({inner}) : Value::map({{"one", inner}}));
  }
  if (shape.kind == text || shape.kind == path || shape.kind == any) return {"one", "two"};
  if (shape.kind == integer || shape.kind == number) return {2, 3};
  if (shape.kind == duration) return {"2h", "3h"};
  if (shape.kind == boolean) return {true, false};
  if (shape.kind == record) return Value::List(1, least_of(shape));
  return samples;
}

Value least_of(const Shape& record) {
  Value least = Value::map();
  for (const auto& field : record.fields) {
    if (field.required) least.set(field.name, samples_of(*field.shape).front());
  }
  return least;
}

struct Outcome {
  std::string text;  ///< all that is sent or shown, but for the job itself
  Findings findings;
};

class EveryKey : public testing::TestWithParam<Engine> {
 protected:
  /// Puts a value in its place in a job.
  using Placing = std::function<Value(const Value&)>;

  EveryKey() {
    for (const char* name : {"HOME", "SORTIE_HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"})
      ::setenv(name, project_.path().c_str(), 1);
    fs::current_path(project_.path());
    for (const char* file : {"train.py", "one", "two", "code/train.py", "code/one", "code/made"})
      write_file(file, std::string(file) + ": 1\n");
    write_file("code/.gitignore", "made");
  }
  ~EveryKey() override { fs::current_path(earlier_folder_); }

  void try_keys_below(const Shape& shape, const std::string& key, const Placing& place) {
    for (const auto& alternative : shape.alternatives) try_keys_below(*alternative, key, place);
    if (shape.kind == Shape::Kind::list)
      try_keys_below(*shape.element, key + "[0]", [&](const Value& item) { return place(Value::list({item})); });
    if (shape.kind == Shape::Kind::map)
      try_keys_below(*shape.element, key + ".one",
                     [&](const Value& item) { return place(Value::map({{"one", item}})); });
    for (const auto& field : shape.fields) {
      try_key(field, config::child_key(key, field.name), [&](const Value& value) {
        Value record = least_of(shape);
        record.set_if_given(field.name, value);
        return place(record);
      });
    }
  }

  Strings ignored_;

 private:
  Outcome outcome_of(const std::string& key, const Value& keys) {
    Request request{.origin = {.file = yaml(GetParam().job), .stands_alone = true},
                    .identity = {"id", project_.path() / "id"}};
    for (const auto& company : companies) {
      if (is_within(key, company.key)) config::merge(request.origin.file, yaml(company.keys));
    }
    config::merge(request.origin.file, keys);
    request.identity.name = name_at_a_fixed_time(request);
    Prepared prepared = plan_offline(request, engines_);
    read_secrets(prepared);
    Value shown = to_value(prepared);
    shown.erase("job");
    shown.set("engine", prepared.plan().engine);
    shown.set("summary", Value::map_of(prepared.plan().summary));
    // Kubernetes' objects hold node.json themselves, and the toolkit is sent none.
    if (!shown.contains("objects") && shown["runner"]["name"].text() != "toolkit")
      shown.set("node.json", prepared.plan().node.runner_config);
    shown.set("setup", prepared.plan().node.setup);
    Outcome outcome{config::to_json(shown), prepared.findings};
    for (const Finding& finding : outcome.findings) {
      EXPECT_THAT(misfits, testing::Not(testing::Contains(finding.code))) << config::to_json(keys);
      outcome.text += finding.code + finding.key + finding.message;
    }
    return outcome;
  }

  static std::string name_at_a_fixed_time(const Request& request) {
    const Job job = decode({.plain = load(request).document}).job;
    return job.job_name.value_or(Engines::info(job.backend).generate_name(job, {.run_id = "id"}));
  }

  void try_key(const job::Field& field, const std::string& key, const Placing& place) {
    if (std::ranges::contains(outside_the_plan, key)) return;
    const Outcome without = outcome_of(key, place({}));
    ASSERT_EQ(outcome_of(key, place({})).text, without.text) << "two plans differ by themselves, for " << key;
    const auto refuses = [&](const Finding& finding) {
      return is_within(key, finding.key) && std::ranges::contains(refusals, finding.code);
    };
    if (std::ranges::any_of(without.findings, refuses)) return;
    const auto matters = [&](const Value& sample) {
      return sample == Value::map() || outcome_of(key, place(sample)).text != without.text;
    };
    if (std::ranges::none_of(samples_of(*field.shape), matters)) ignored_.push_back(key);
    try_keys_below(*field.shape, key, place);
  }

  fs::path earlier_folder_ = fs::current_path();
  TemporaryFolder project_;
  Progress silent_;
  Engines engines_{silent_};
};

TEST_P(EveryKey, ChangesThePlanOrDrawsAFinding) {
  try_keys_below(job_shape(), "", std::identity());

  EXPECT_EQ(join(ignored_, " "), "");
}

INSTANTIATE_TEST_SUITE_P(On, EveryKey, testing::ValuesIn(engines), [](const auto& test) { return test.param.name; });

TEST(EveryBackEnd, HasItsKeysTried) {
  std::set<std::string> tried;
  for (const auto& engine : engines) tried.insert(yaml(engine.job)["backend"].text());

  EXPECT_THAT(tried, testing::UnorderedElementsAreArray(engine_names()));
}

}  // namespace
}  // namespace sortie::prepare
