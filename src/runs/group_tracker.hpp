#pragma once

#include <memory>

#include "prepare/engines.hpp"

namespace sortie::launch {

/// Lets a campaign be followed, stopped, fetched and cleaned like one run, through the runs of its members.
std::unique_ptr<Tracker> make_campaign_tracker(Backends& backends);

}  // namespace sortie::launch
