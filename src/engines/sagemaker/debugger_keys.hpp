#pragma once

#include "job/shape.hpp"

/// The SDK's Debugger and Profiler objects, each as a map of its arguments.
namespace sortie::sagemaker {

job::ShapePtr hook_shape();
job::ShapePtr rules_shape();
job::ShapePtr profiler_shape();
job::ShapePtr tensorboard_shape();

}  // namespace sortie::sagemaker
