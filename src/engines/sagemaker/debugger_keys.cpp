#include "engines/sagemaker/internal.hpp"
#include "job/types.hpp"

namespace sortie::sagemaker {
namespace {

using namespace job;

ShapePtr list_of_maps(std::vector<Field> rows) { return list_of(unread(fields(std::move(rows)))).shape; }

ShapePtr collections_shape() {
  return list_of_maps(
      {{.name = "name", .shape = text().shape, .meaning = "The collection, such as `losses`.", .required = true},
       {"parameters", map_of(text()).shape, "Its settings, such as `save_interval`."}});
}

ShapePtr with_range(std::vector<Field> own) {
  own.insert(own.end(), {{"start_step", integer().shape, "The first step to profile."},
                         {"num_steps", integer(1).shape, "How many steps."},
                         {"start_unix_time", long_integer().shape, "When to start, in place of a step."},
                         {"duration", number().shape, "For how many seconds."}});
  return fields(std::move(own));
}

ShapePtr framework_profile_shape() {
  const auto range = with_range({});
  return with_range({
      {"local_path", text().shape, "The folder for traces."},
      {"file_max_size", integer(1).shape, "The bytes at which a trace file is closed."},
      {"file_close_interval", number().shape, "The seconds after which it is."},
      {"file_open_fail_threshold", integer(1).shape, "How often opening it may fail."},
      {"detailed_profiling_config", range, "Operators."},
      {"dataloader_profiling_config", with_range({{"metrics_regex", text().shape, "The events to keep."}}),
       "Data loaders."},
      {"python_profiling_config",
       with_range({{"python_profiler", one_of({"cprofile", "pyinstrument"}).shape, "The profiler."},
                   {"cprofile_timer", one_of({"total_time", "cpu_time", "off_cpu_time", "default"}).shape,
                    "What cProfile times."}}),
       "Python functions."},
      {"horovod_profiling_config", range, "Horovod."},
      {"smdataparallel_profiling_config", range, "SageMaker's data parallel library."},
  });
}

}  // namespace

ShapePtr hook_shape() {
  const auto hook = fields({{"s3_output_path", text().shape, "Where tensors go; by default the job's output path."},
                            {"container_local_output_path", text().shape, "Their folder in the container."},
                            {"hook_parameters", map_of(text()).shape, "The hook's settings."},
                            {"collection_configs", collections_shape(), "The collections of tensors to save."}});
  return either<Value>({unread(boolean().shape), unread(hook)}).shape;
}

ShapePtr rules_shape() {
  const auto actions = list_of_maps({{.name = "name",
                                      .shape = one_of({"stoptraining", "email", "sms"}).shape,
                                      .meaning = "What to do.",
                                      .required = true},
                                     {"endpoint", text().shape, "The address or phone number."},
                                     {"training_job_prefix", text().shape, "The job to stop; by default this one."}});
  return list_of_maps({
      {.name = "name", .shape = text().shape, .meaning = "The rule's name in this job.", .required = true},
      {"kind", one_of({"debugger", "profiler"}).shape, "Whose data it reads.", "debugger"},
      {"image_uri", text().shape, "The image that evaluates it; by default the region's own.",
       "DEFAULT_RULE_EVALUATOR_IMAGE"},
      {"instance_type", text().shape, "The machine for an image of your own."},
      {"volume_size_in_gb", integer().shape, "That machine's disk."},
      {"s3_output_path", text().shape, "Where its output goes."},
      {"container_local_output_path", text().shape, "Its output folder."},
      {"rule_parameters", map_of(text()).shape,
       "Its settings, such as `rule_to_invoke`. A local `source_s3_uri` is uploaded."},
      {"collections_to_save", collections_shape(), "The tensors that it needs."},
      {"actions", actions, "What happens when it fires."},
  });
}

ShapePtr profiler_shape() {
  const auto detailed = fields({{"cpu_profiling_duration", integer(1).shape, "The seconds to profile.", 3600},
                                {"file_rotation_interval", integer(1).shape, "The seconds between files.", 600}});
  return fields(
      {{"s3_output_path", text().shape, "Where measurements go; by default the job's output path."},
       {"system_monitor_interval_millis", integer(1).shape,
        "The time between samples: 100, 200, 500, 1000, 5000 or 60000."},
       {"disable_profiler", boolean().shape, "Whether it is off.", false},
       {"profile_params", detailed, "Detailed profiling, which adds a processing job."},
       {"framework_profile_params", framework_profile_shape(), "Framework profiling, for PyTorch before 2.0."}});
}

ShapePtr tensorboard_shape() {
  return fields(
      {{.name = "s3_output_path", .shape = text().shape, .meaning = "The S3 prefix.", .required = true},
       {"container_local_output_path", text().shape, "The folder; by default `/opt/ml/output/tensorboard`."}});
}

}  // namespace sortie::sagemaker
