#pragma once

#include "runs/deploy/keys.hpp"

namespace sortie::hosting {

/// Pure: what SageMaker would refuse, or accept and then fail to serve.
void check_deployment(const Deployment& deployment, Findings& findings);

}  // namespace sortie::hosting
