#include "runs/deploy/resources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/interrupt.hpp"

namespace sortie::deploy {
namespace {

bool is_changing(const Value& description) {
  constexpr std::array statuses{"Creating", "Updating", "SystemUpdating", "RollingBack", "Deleting"};
  return std::ranges::contains(statuses, description["EndpointStatus"].text());
}

// The hosting API declares no error for an unknown name, and answers with the first of these.
bool may_mean_absent(const aws::CallError& error) {
  return error.is("ValidationException") || error.is("ResourceNotFound");
}

bool may_pass(const aws::CallError& error) {
  using enum aws::Failure::Kind;
  return std::ranges::contains(std::array{throttled, unavailable, no_answer}, error.failure().kind);
}

Value call_on(aws::Session& session, std::string_view verb, const Resource& resource, const std::string& name) {
  return session.call(aws::Service::sagemaker, resource.operation(verb), Value::map({{resource.name_field(), name}}));
}

}  // namespace

std::optional<Value> describe(aws::Session& session, const Resource& resource, const std::string& name) {
  try {
    return call_on(session, "Describe", resource, name);
  } catch (const aws::CallError& error) {
    if (may_mean_absent(error)) return std::nullopt;
    throw;
  }
}

bool is_being_deleted(const Value& description) { return description["EndpointStatus"].text() == "Deleting"; }

std::optional<Value> await_rest(aws::Session& session, const std::string& endpoint) {
  constexpr Milliseconds first_pause(100);
  constexpr Milliseconds longest_pause(10'000);
  constexpr Seconds reminder(60);
  constexpr int most_failures = 5;
  const Time start = now();
  Time last_word = start;
  int failures = 0;
  for (auto pause = first_pause;; pause = std::min(pause * 2, longest_pause)) {
    try {
      auto description = describe(session, endpoint_resource, endpoint);
      if (!description || !is_changing(*description)) return description;
      failures = 0;
      if (now() - last_word >= reminder) {
        last_word = now();
        session.progress().say(fmt::format("{} after {}", (*description)["EndpointStatus"].text(),
                                           human(std::chrono::floor<std::chrono::minutes>(last_word - start))));
      }
    } catch (const aws::CallError& error) {
      if (!may_pass(error) || ++failures == most_failures) throw;
      session.progress().say(error.what());
    }
    pause_for(pause);
  }
}

bool delete_by_name(aws::Session& session, const Resource& resource, const std::string& name) {
  for (bool first = true;; first = false) {
    try {
      call_on(session, "Delete", resource, name);
      return true;
    } catch (const aws::CallError& error) {
      if (!may_mean_absent(error)) throw;
      const auto description = describe(session, resource, name);
      if (!description) return !first || error.failure().maybe_carried_out;
      if (is_being_deleted(*description)) return true;
      // The endpoint may have finished changing since the refusal, so try again.
      if (!is_changing(*description) && !first) throw;
      if (!is_changing(*description)) continue;
      session.progress().say(fmt::format("SageMaker deletes no endpoint while it is {}: waiting for {}",
                                         (*description)["EndpointStatus"].text(), name));
    }
    await_rest(session, name);
  }
}

}  // namespace sortie::deploy
