#include "engines/engine.hpp"

#include "job/name.hpp"

namespace sortie {

std::string default_name(const Job& job, const Facts& facts) {
  return job::generated_name(job.base_job_name.value_or(job::program_name(job)), facts.now, facts.run_id,
                             job::longest_name);
}

Billing default_billing(const Job& job) {
  return {.nodes = {{job.instance_type.value_or(""), job.instance_count}}, .overtime = job.stop_grace};
}

}  // namespace sortie
