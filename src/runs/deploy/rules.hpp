#pragma once

#include "runs/deploy/keys.hpp"

namespace sortie::deploy {

/// Pure: what SageMaker would refuse, or accept and then fail to serve.
void check_deployment(const Deployment& deployment, Findings& findings);

}  // namespace sortie::deploy
