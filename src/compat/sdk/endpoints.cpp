#include <fmt/format.h>

#include <algorithm>

#include "compat/sdk/context.hpp"
#include "core/base/encoding.hpp"
#include "runs/deploy/deploy.hpp"
#include "runs/deploy/invoke.hpp"
#include "runs/deploy/resources.hpp"
#include "runs/record/store.hpp"

namespace sortie::sdk {
namespace {

deploy::Plan plan_of(const Context& context, sagemaker::Accesses& accesses) {
  auto plan = deploy::make_plan(
      {.keys = context["keys"], .place = context.job(), .run = context["run"].text(), .use_gitignore = false},
      accesses);
  context.say(plan.findings);
  return plan;
}

}  // namespace

Value model_keys(Context& context) {
  Engines engines(context.progress());
  sagemaker::Accesses accesses(context.progress());
  return deploy::order_for(runs::find(context["run"].text()), context["keys"], engines, accesses).keys;
}

Value deploy(Context& context) {
  sagemaker::Accesses accesses(context.progress());
  return deploy::deploy(plan_of(context, accesses), context["wait"].boolean(), accesses);
}

Value deploy_plan(Context& context) {
  sagemaker::Accesses accesses(context.progress());
  const deploy::Plan plan = plan_of(context, accesses);
  Value answer = deploy::report(plan);
  answer.set("requests", plan.requests);
  return answer;
}

Value model_request(Context& context) {
  sagemaker::Accesses accesses(context.progress());
  const deploy::Plan plan = plan_of(context, accesses);
  if (plan.archive) deploy::upload_archive(deploy::access_for(plan.deployment, accesses).s3, plan);
  return plan.requests["CreateModel"];
}

Value invoke(Context& context) {
  const deploy::Payload request{from_base64(context["body"].text()), context["content_type"].text()};
  const auto answer = deploy::invoke(context.session(), context["name"].text(), request, context["options"]);
  return Value::map({{"body", to_base64(answer.body)}, {"content_type", answer.content_type}});
}

Value delete_resource(Context& context) {
  const std::string& name = context["name"].text();
  const auto* resource = std::ranges::find(deploy::resources, context["resource"].text(), &deploy::Resource::api);
  if (resource == deploy::resources.end())
    throw input_error("cli.usage", "there is no resource " + context["resource"].text());
  if (deploy::delete_by_name(context.session(), *resource, name)) return Value::map();
  throw input_error(
      {.code = "deploy.unknown",
       .message = fmt::format("there is no {} named {} in {}", resource->noun, name, context.session().region()),
       .service_code = "ValidationException"});
}

}  // namespace sortie::sdk
