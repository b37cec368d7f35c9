#include <fmt/format.h>

#include "aws/staging/download.hpp"
#include "core/base/files.hpp"
#include "core/bundle/archive.hpp"
#include "core/bundle/selection.hpp"
#include "core/config/path.hpp"
#include "job/rules/rules.hpp"
#include "runs/deploy/plan.hpp"

namespace sortie::deploy {
namespace {

bool has_source_folder(const Deployment& deployment) {
  return deployment.entry_point && deployment.source_dir && !deployment.source_is_archive();
}

std::string path_of_script(const Deployment& deployment) { return "code/" + script_name(deployment); }

bool is_here(const std::string& key, const WrittenPath& path, Findings& findings) {
  if (path.is_remote()) return false;
  if (fs::exists(path.resolved())) return true;
  findings.push_back({.code = "job.missing-file",
                      .key = key,
                      .message = "there is no file or folder " + path.resolved().string(),
                      .hint = "paths start from the working directory"});
  return false;
}

Finding missing_script(const Deployment& deployment) {
  return {.code = "deploy.no-script",
          .key = "entry_point",
          .message = fmt::format("the server loads {} from the top of the code, where there is no such file",
                                 script_name(deployment)),
          .hint = "set source_dir to the folder that holds the script with the handlers, and entry_point to its name"};
}

void throw_if_wrong(Findings findings, const Plan& plan, Progress& progress) {
  if (has_errors(findings))
    throw Error(ErrorKind::input, rules::finish_findings(std::move(findings), plan.deployment.document, {}));
  for (const auto& finding : findings) progress.say(finding.message);
}

/// Returns a folder with the source's content: the source itself if it is a local folder, else `scratch`.
fs::path unpacked(aws::S3& s3, const WrittenPath& from, const std::string& key, const fs::path& scratch,
                  Findings& findings) {
  if (!from.is_s3() && fs::is_directory(from.resolved())) return from.resolved();
  make_folders(scratch);
  if (!from.is_s3()) {
    bundle::unpack(from.resolved(), scratch, findings);
    return scratch;
  }
  s3.session().progress().say("fetching " + from.text);
  const auto uri = aws::S3Uri::of(from.text);
  if (from.text.ends_with('/') ? staging::fetch_prefix(s3, uri, scratch) : staging::fetch_archive(s3, uri, scratch))
    return scratch;
  throw input_error({.code = "deploy.missing-object",
                     .key = key,
                     .message = "there is nothing at " + from.text,
                     .hint = "give a .tar.gz, or a prefix that ends in /"});
}

bundle::Manifest scan_whole(const fs::path& from, std::string to, std::string key, Findings& findings) {
  return bundle::scan({.items = {{from, std::move(to), std::move(key)}}, .honour_ignore_files = false}, findings);
}

bundle::Manifest scan_model(aws::S3& s3, const Plan& plan, const fs::path& scratch, Findings& findings) {
  fs::path folder = scratch / "model";
  if (const auto location = plan.deployment.model_location()) {
    folder = unpacked(s3, *location, "model_data", folder, findings);
  } else if (plan.order.fetch_model) {
    plan.order.fetch_model(scratch);
  } else {
    return {};
  }
  auto model = scan_whole(folder, "", "model_data", findings);
  if (model.files.empty())
    findings.push_back({.code = "deploy.empty-model",
                        .key = "model_data",
                        .message = "the model has no files",
                        .hint = "a training script saves its model in SM_MODEL_DIR"});
  return model;
}

}  // namespace

std::string script_name(const Deployment& deployment) {
  return deployment.entry_point ? fs::path(deployment.entry_point->text).filename().string() : "";
}

bundle::Manifest scan_code(const Deployment& deployment, bool use_gitignore, Findings& findings) {
  if (const auto model = deployment.model_location()) is_here("model_data", *model, findings);
  if (!deployment.entry_point) return {};
  bundle::Contents contents;
  const bool has_source = deployment.source_dir && is_here("source_dir", *deployment.source_dir, findings);
  const bool has_folder = has_source && has_source_folder(deployment);
  if (has_folder) {
    const fs::path folder = deployment.source_dir->resolved();
    contents.items.push_back({folder, "code", "source_dir"});
    // Added as an item of its own, so that no ignore file leaves it out.
    if (const fs::path script = folder / script_name(deployment); fs::is_regular_file(script)) {
      contents.items.push_back({script, path_of_script(deployment), "entry_point"});
    } else {
      findings.push_back(missing_script(deployment));
    }
  } else if (!deployment.source_dir && fs::is_regular_file(deployment.entry_point->resolved())) {
    contents.items.push_back({deployment.entry_point->resolved(), path_of_script(deployment), "entry_point"});
  }
  for (std::size_t index = 0; index < deployment.dependencies.size(); ++index) {
    const std::string key = config::item_key("dependencies", index);
    const fs::path path = deployment.dependencies[index].resolved();
    if (is_here(key, {.text = path}, findings))
      contents.items.push_back({path, "code/lib/" + path.filename().string(), key});
  }
  return bundle::scan(contents, {.use_gitignore = use_gitignore}, findings);
}

bool needs_repacking(const Plan& plan) {
  const auto model = plan.deployment.model_location();
  return plan.deployment.entry_point || (model ? !model->is_s3() : static_cast<bool>(plan.order.fetch_model));
}

bundle::Manifest gather(aws::S3& s3, const Plan& plan, const fs::path& scratch) {
  const Deployment& deployment = plan.deployment;
  Findings findings;
  bundle::Manifest whole = scan_model(s3, plan, scratch, findings);
  const auto add = [&](const bundle::Manifest& more) { whole = bundle::with_files(whole, more.files); };
  if (has_source_folder(deployment)) {
    std::vector<bundle::File> kept(whole.files.begin(), whole.files.end());
    std::erase_if(kept, [](const bundle::File& file) { return file.path.starts_with("code/"); });
    whole = bundle::with_files({}, std::move(kept));
  } else if (deployment.entry_point && deployment.source_dir) {
    const fs::path source = unpacked(s3, *deployment.source_dir, "source_dir", scratch / "code", findings);
    add(scan_whole(source, "code", "source_dir", findings));
  }
  add(plan.code);
  if (deployment.entry_point && whole.find(path_of_script(deployment)) == nullptr) {
    // A script that was written after training joins the training code.
    if (const fs::path script = deployment.entry_point->resolved(); fs::is_regular_file(script)) {
      add(scan_whole(script, path_of_script(deployment), "entry_point", findings));
    } else {
      findings.push_back(missing_script(deployment));
    }
  }
  throw_if_wrong(std::move(findings), plan, s3.session().progress());
  return whole;
}

}  // namespace sortie::deploy
