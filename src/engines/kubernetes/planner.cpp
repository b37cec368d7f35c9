#include <fmt/format.h>

#include <algorithm>

#include "core/base/encoding.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"
#include "engines/placement.hpp"

namespace sortie::kubernetes {
namespace {

std::string archive_in(std::string_view folder) { return fmt::format("{}/{}", folder, node::bundle_name); }

std::string archive_on_the_node(const Layout& layout) {
  if (layout.code_route() == CodeRoute::claim) return archive_in(stored_code_folder);
  return layout.code_route() == CodeRoute::s3 ? archive_in(layout.facts.folders.input) : std::string(node::bundle_name);
}

/// How the runner learns the nodes' names and its own rank (runner/README.md).
Value hosts_of(const Layout& layout) {
  const std::string& name = layout.name();
  const Settings& settings = layout.settings;
  const int count = layout.job.instance_count;
  switch (settings.kind) {
    case Kind::job:
      return Value::map({{"count", count}, {"pattern", count > 1 ? name + "-{}." + name : name + "-{}"}});
    case Kind::pytorch_job:
      return Value::map({{"count", count},
                         {"first", settings.master ? Value(name + "-master-0") : Value()},
                         {"pattern", name + "-worker-{}"}});
    case Kind::hyperpod_pytorch_job:
      return Value::map(
          {{"count", settings.elastic ? settings.elastic->max_nodes : count}, {"pattern", name + "-pod-{}"}});
    case Kind::job_set:
    case Kind::train_job:
      return Value::map(
          {{"count", count}, {"pattern", replicated_job_name(name) + (count > 1 ? "-{}." + name : "-{}")}});
    case Kind::ray_job:
      break;
  }
  return Value::map({{"count", 1}, {"pattern", "localhost"}});
}

Value transfers_of(const Layout& layout) {
  const node::Folders& folders = layout.facts.folders;
  const auto pair = [](const std::string& uri, const std::string& path) {
    return Value::map({{"uri", uri}, {"path", path}});
  };
  Value transfers = Value::map();
  if (layout.code_route() == CodeRoute::s3) {
    transfers.set("code", pair(layout.facts.code.archive_uri.value_or(archive_in(layout.code_place())),
                               archive_on_the_node(layout)));
  }
  for (const auto& [name, folder] : folders.channels) {
    const auto input = std::ranges::find(layout.job.inputs, name, &Named<Channel>::value_type::first);
    const auto upload = std::ranges::find(layout.facts.uploads, name, &Named<bundle::Manifest>::value_type::first);
    if (input != layout.job.inputs.end() && input->second.location.is_s3()) {
      transfers.slot("inputs").push(pair(input->second.location.text, folder));
    } else if (upload != layout.facts.uploads.end() && layout.on_s3() && !upload->second.files.empty()) {
      transfers.slot("inputs").push(pair(layout.input_place(upload->second), folder));
    }
  }
  if (!layout.on_s3()) return transfers;
  transfers.set("results", Value::list({pair(layout.results_place() + "/model/", folders.model),
                                        pair(layout.results_place() + "/output/", folders.output_data)}));
  transfers.set("kept_files", pair(fmt::format("{}/output/{}/", layout.results_place(), node::kept_files),
                                   fmt::format("{}/{}", folders.output_data, node::kept_files)));
  if (const auto place = layout.checkpoints_place())
    transfers.set("checkpoints", pair(*place + "/", folders.checkpoints));
  return transfers;
}

Strings hyperpodrun(const Layout& layout) {
  const auto& elastic = layout.settings.elastic;
  Strings command{"hyperpodrun",
                  elastic ? fmt::format("--nnodes={}:{}", elastic->min_nodes, elastic->max_nodes)
                          : fmt::format("--nnodes={}", layout.job.instance_count),
                  fmt::format("--nproc_per_node={}", processes_on_a_node(layout))};
  command.append_range(layout.settings.hyperpodrun_args);
  return command;
}

/// What the runner must know of the script's folders (runner/README.md).
Value folder_facts(const Layout& layout) {
  Strings on_claim;
  for (const auto& [folder, place] : layout.folders_on_the_claim()) on_claim.push_back(folder);
  return Value::map({{"unkept", layout.unkept_folders()}, {"on_claim", on_claim}});
}

Value clock_of(const Layout& layout) {
  const auto place = layout.clock_place();
  if (!place) return {};
  return Value::map({{"path", clock_folder}, {"uri", layout.on_s3() ? Value(*place + "/") : Value()}});
}

/// Ray's log is its submitter's, which has no runner.
bool prints_opening_line(const Layout& layout) { return layout.has_runner() && layout.settings.kind != Kind::ray_job; }

node::NodeSpec node_of(const Layout& layout) {
  const Job& job = layout.job;
  node::NodeSpec node = node::node_spec(
      job, layout.facts.code,
      {.job_name = layout.name(),
       .folders = layout.facts.folders,
       .image = job.image_uri,
       .region = job.region,
       .instance_type = job.instance_type.value_or("local"),
       .bundle = archive_on_the_node(layout),
       .environment = layout.has_runner() ? engines::fabric_variables(job, requests_of(layout).contains(efa_resource))
                                          : Named<std::string>(),
       .needs_earlier_files = layout.facts.earlier_output && !layout.facts.earlier_checkpoints});
  Value& config = node.runner_config;
  for (const auto& [name, channel] : job.inputs) {
    if (channel.run && (channel.claim || (channel.is_path() && layout.on_claim())))
      engines::set_result_source(config, name, engines::result_mount(name));
  }
  config.set("rendezvous_timeout", layout.settings.rendezvous_timeout.count());
  if (layout.settings.kind == Kind::hyperpod_pytorch_job)
    config.slot("distribution").set("launcher", hyperpodrun(layout));
  config.set(
      "pod",
      Value::map(
          {{"run", layout.facts.run_id},
           {"hosts", hosts_of(layout)},
           {"gang", layout.has_gang()},
           {"max_run", job.max_run ? Value(job.max_run->count()) : Value()},
           {"retried", layout.settings.kind == Kind::hyperpod_pytorch_job || layout.settings.restart_policy != "Never"},
           {"always_exits_0", layout.settings.kind == Kind::train_job},
           {"clock", clock_of(layout)},
           {"opening_line", prints_opening_line(layout) && node.setup.empty() ? Value(opening_line) : Value()},
           {"folders", folder_facts(layout)},
           {"annotations", fmt::format("{}/annotations", pod_facts_folder)},
           {"s3", transfers_of(layout)}}));
  return node;
}

Value config_map(const Layout& layout, const std::string& suffix, Value texts, Value binaries) {
  Value object = new_object(layout, "v1", "ConfigMap", layout.name() + suffix);
  object.set("immutable", true);
  object.set("data", std::move(texts));
  object.set("binaryData", std::move(binaries));
  return without_blanks(std::move(object));
}

Value launch_files(const Layout& layout, const node::NodeSpec& node) {
  Value texts;
  for (auto& [path, content] : node::runner_texts(node)) texts.set(path, std::move(content));
  // On the same line, so that the shell's errors give the same line numbers as elsewhere.
  if (prints_opening_line(layout) && !node.setup.empty())
    texts.set("setup.sh", fmt::format("echo '{}'; {}", opening_line, texts["setup.sh"].text()));
  Value binaries = Value::map({{node::runner_name, to_base64(node::runner_archive())}});
  if (layout.settings.kind == Kind::ray_job) texts.set("start.sh", "exec " + shell_words(runner_command(node)) + "\n");
  return config_map(layout, "-launch", std::move(texts), std::move(binaries));
}

/// Gives the pods their names in DNS, also before they are ready.
Value headless_service(const Layout& layout) {
  Value service = new_object(layout, "v1", "Service", layout.name());
  service.set("spec", Value::map({{"clusterIP", "None"},
                                  {"publishNotReadyAddresses", true},
                                  {"selector", Value::map({{run_label, layout.facts.run_id}})}}));
  return service;
}

Value objects_of(const Layout& layout, const node::NodeSpec& node) {
  Value objects = Value::list();
  if (layout.has_runner()) objects.push(launch_files(layout, node));
  if (layout.code_route() == CodeRoute::config_map) {
    objects.push(
        config_map(layout, "-code", {}, Value::map({{node::bundle_name, layout.gathered.packed_code.value_or("")}})));
  }
  Value files;
  for (const auto& [path, text] : layout.settings.files) files.set(key_of_file(files.size()), text);
  if (files.is_map()) objects.push(config_map(layout, "-files", std::move(files), {}));
  // Its values are added as it is sent.
  if (!layout.own_secrets().empty()) objects.push(new_object(layout, "v1", "Secret", layout.name() + "-secrets"));
  if (layout.settings.kind == Kind::job && layout.job.instance_count > 1) objects.push(headless_service(layout));
  objects.push(workload(layout, node));
  return objects;
}

Named<std::string> summary_of(const Layout& layout) {
  const Settings& settings = layout.settings;
  Named<std::string> rows{{"kind", std::string(facts_of(settings.kind).name)}};
  if (settings.context) rows.emplace_back("context", *settings.context);
  if (settings.name_space) rows.emplace_back("namespace", *settings.name_space);
  if (layout.is_restricted()) rows.emplace_back("pod security", "restricted");
  if (layout.on_claim())
    rows.emplace_back("results", fmt::format("{} on the claim {}", layout.results_place(), *settings.storage->claim));
  if (layout.on_s3()) rows.emplace_back("results", layout.results_place());
  return rows;
}

SavedPlan saved_plan_of(const Layout& layout, const Value& objects) {
  const Settings& settings = layout.settings;
  Strings companions;
  for (const Value& object : std::span(objects.items()).first(objects.size() - 1)) {
    const auto resource = lower(object["kind"].text()) + "s";
    if (!std::ranges::contains(companions, resource)) companions.push_back(resource);
  }
  const Kubectl& pinned = layout.gathered.kubectl;
  return {.kubectl = {settings.context.value_or(pinned.context), settings.name_space.value_or(pinned.name_space)},
          .cluster = layout.gathered.site.cluster,
          .resource = std::string(facts_of(settings.kind).resource),
          .name = layout.name(),
          .run = layout.facts.run_id,
          .companions = companions,
          .own_secrets = layout.own_secrets(),
          .nodes = settings.kind == Kind::ray_job ? 1
                   : settings.elastic             ? settings.elastic->max_nodes
                                                  : layout.job.instance_count,
          .gang = layout.has_gang() && settings.restart_policy == "Never",
          .stop_grace = layout.job.stop_grace,
          .claim = layout.on_claim() ? settings.storage->claim : std::nullopt,
          .results = settings.storage ? layout.results_place() : "",
          .checkpoint_place = checkpoints_of(layout).transform([](const auto& place) { return SavedPlace{place}; }),
          .checkpoint_folder = layout.facts.folders.checkpoints,
          .output_place = output_of(layout).transform([](const auto& place) { return SavedPlace{place}; }),
          .max_run = layout.clock_place() ? std::nullopt : layout.job.max_run,
          .keeps_nothing = !layout.has_runner() && !layout.outlasts_the_pod(layout.facts.folders.model),
          .may_use_root = layout.may_use_root(),
          .opening_line = prints_opening_line(layout),
          .transfer_image = layout.helper_image(),
          .region = layout.job.region.value_or(""),
          .profile = layout.job.document["profile"].text()};
}

}  // namespace

Plan plan(const Job& job, const Facts& facts, Findings& findings) {
  const Layout layout{job, facts};
  node::NodeSpec node = node_of(layout);
  Value objects = objects_of(layout, node);
  check_rules(layout, objects, findings);
  Value engine = to_stored(saved_plan_of(layout, objects));
  return {.name = layout.name(),
          .node = std::move(node),
          .sent = Value::map({{"objects", std::move(objects)}}),
          .summary = summary_of(layout),
          .checkpoints = checkpoints_of(layout),
          .engine = std::move(engine)};
}

}  // namespace sortie::kubernetes
