#include "engines/sagemaker/access.hpp"

#include <fmt/format.h>

#include "core/config/json.hpp"

namespace sortie::sagemaker {

Value Access::ask(aws::Service service, std::string_view operation, const Value& input, const std::string& region) {
  return once(fmt::format("{} {} {}", operation, region, config::to_json(input)),
              [&] { return session.call(service, operation, input, {.region = region}); });
}

Value Access::once(const std::string& question, const std::function<Value()>& find_out) {
  std::unique_lock lock(mutex_);
  if (const auto known = answers_.find(question); known != answers_.end()) {
    if (!known->second) throw aws::CallError(known->second.error());
    return *known->second;
  }
  lock.unlock();
  try {
    Value answer = find_out();
    lock.lock();
    answers_.emplace(question, answer);
    return answer;
  } catch (const aws::CallError& error) {
    lock.lock();
    if (error.cause() == Cause::other) answers_.emplace(question, std::unexpected(error));
    throw;
  }
}

}  // namespace sortie::sagemaker
