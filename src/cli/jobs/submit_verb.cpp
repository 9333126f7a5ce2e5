#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <filesystem>

#include "base/child_process.h"
#include "base/system.h"
#include "cli/console/report.h"
#include "cli/jobs/job_file.h"
#include "cli/verbs/verbs.h"

namespace tablehaul {
namespace {

using Words = std::vector<std::string>;

std::string in_shell(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

// Returns the job's id.
std::string sbatch(Words words, const std::string& script, const Options& options,
                   const std::stop_token& stop) {
  words.insert(words.begin(), {"sbatch", "--parsable", "--requeue"});
  words.insert(words.end(), options.cluster.sbatch.begin(), options.cluster.sbatch.end());
  if (options.dry_run) {
    fmt::print("{} <<'END'\n{}END\n", fmt::join(words, " "), script);
    return "ID";
  }
  // Slurm hands the variables on to the tasks, which is how they get their secrets.
  const ChildProcess child(words, memory_file(script), /*gets_our_variables=*/true);
  std::string said;
  std::optional<int> exit_code;
  do {
    sleep_for(std::chrono::milliseconds(10), stop);
    throw_if_stopped(stop);
    exit_code = child.exit_code();
    std::array<char, 4 * kKiB> bytes{};
    for (ssize_t count = 0; (count = ::read(child.output().get(), bytes.data(), bytes.size())) > 0;)
      said.append(bytes.data(), static_cast<size_t>(count));
  } while (!exit_code);
  while (said.ends_with('\n')) said.pop_back();
  // Any warnings come first, and the name of a cluster may follow.
  std::string id = said.substr(said.rfind('\n') + 1);
  id.resize(std::min(id.size(), id.find(';')));
  if (exit_code != 0 || !parse_unsigned(id))
    throw Error(Cause::server, "sbatch refused the job: " + excerpt(said, 500),
                "The plan stays, so mend that and submit it again.");
  return id;
}

int submit_to_slurm(const JobFile& job, const Options& options, const std::stop_token& stop) {
  if (const int exit_code = options.dry_run ? kExitComplete : run_plan_verb(options, stop);
      exit_code != kExitComplete)
    return exit_code;
  const auto script = [&](std::string_view verb, std::string_view more) {
    return fmt::format("#!/bin/sh\nexec {} {} {} {}\n",
                       in_shell(std::filesystem::read_symlink("/proc/self/exe")), verb,
                       in_shell(std::filesystem::absolute(options.endpoints[0])), more);
  };
  const size_t shards = options.cluster.shards;
  const std::string array =
      sbatch({"--job-name=" + job.name, fmt::format("--array=0-{}", shards - 1)},
             script("run", fmt::format("--shard \"$SLURM_ARRAY_TASK_ID/{}\"", shards)), options, stop);
  // Otherwise it would wait for ever after a task has failed.
  const std::string last =
      sbatch({fmt::format("--job-name={}-finalize", job.name), "--dependency=afterok:" + array,
              "--kill-on-invalid-dep=yes"},
             script("finalize", fmt::format("--report {}.html", job.name)), options, stop);
  if (!options.dry_run)
    print_note(fmt::format("Submitted job {}, of {}, and job {} to finalize it.", array,
                           format_count(shards, "task"), last));
  return kExitComplete;
}

YAML::Node kubernetes_job(const std::string& name, const Words& arguments, const JobFile& job,
                          const ClusterOptions& cluster) {
  YAML::Node container;
  container["name"] = "tablehaul";
  container["image"] = cluster.image;
  container["command"].push_back("tablehaul");
  container["args"] = arguments;
  container["workingDir"] = "/job";
  container["envFrom"][0]["secretRef"]["name"] = cluster.secret.empty() ? job.name : cluster.secret;
  container["volumeMounts"][0]["name"] = "job";
  container["volumeMounts"][0]["mountPath"] = "/job";
  container["resources"]["requests"]["memory"] =
      fmt::format("{}Mi", options_from(job.own, "copy").budget.total / kMiB + 1);
  YAML::Node node;
  node["apiVersion"] = "batch/v1";
  node["kind"] = "Job";
  node["metadata"]["name"] = name;
  YAML::Node pod = node["spec"]["template"]["spec"];
  pod["restartPolicy"] = "Never";
  pod["containers"].push_back(container);
  pod["volumes"][0]["name"] = "job";
  pod["volumes"][0]["configMap"]["name"] = job.name;
  return node;
}

// The job file goes by reference too, since it may hold a password.
int print_for_kubernetes(const JobFile& job, const Options& options) {
  const ClusterOptions& cluster = options.cluster;
  if (cluster.image.empty()) throw Error(Cause::usage, "--engine kubernetes needs --image");
  const std::string name = "tablehaul-" + job.name;
  YAML::Node shards = kubernetes_job(
      name, {"run", "job.yaml", "--shard", fmt::format("$(JOB_COMPLETION_INDEX)/{}", cluster.shards)}, job,
      cluster);
  shards["spec"]["completionMode"] = "Indexed";
  shards["spec"]["completions"] = cluster.shards;
  shards["spec"]["parallelism"] = cluster.shards;
  shards["spec"]["backoffLimit"] = 3 * cluster.shards;
  YAML::Node last = kubernetes_job(name + "-finalize", {"finalize", "job.yaml"}, job, cluster);
  last["spec"]["suspend"] = true;
  fmt::print(R"(# tablehaul plan JOB.yaml --shards {2}
# kubectl create configmap {0} --from-file=job.yaml=JOB.yaml
# kubectl apply -f THIS.yaml
# kubectl wait --for=condition=complete --timeout=-1s job/{1}
# kubectl patch job/{1}-finalize -p '{{"spec": {{"suspend": false}}}}'
{3}
---
{4}
)",
             job.name, name, cluster.shards, YAML::Dump(shards), YAML::Dump(last));
  return kExitComplete;
}

}  // namespace

int run_submit_verb(const Options& options, const std::stop_token& stop) {
  if (options.cluster.engine.empty())
    throw Error(Cause::usage, "submit needs --engine slurm or --engine kubernetes");
  const JobFile job = read_job_file(options.endpoints[0]);
  return options.cluster.engine == "slurm" ? submit_to_slurm(job, options, stop)
                                           : print_for_kubernetes(job, options);
}

}  // namespace tablehaul
