#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>

#include "base/cores.hpp"

namespace zj {
namespace {

using Variables = std::map<std::string, std::string>;

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs
std::size_t cores_with(const Variables& variables, std::size_t affinity = 64,
                       std::size_t launcher = 64, std::size_t quota = SIZE_MAX) {
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  const std::size_t share = share_of_cores(
      {.affinity = affinity, .quota = quota, .of_launcher = [=](const char*) { return launcher; }});
  for (const auto& [name, value] : variables) ::unsetenv(name.c_str());
  return share;
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(Cores, RanksDivideWhatTheyShare) {
  for (const char* name : {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"}) {
    EXPECT_EQ(cores_with({{name, "8"}}), 8);
    EXPECT_EQ(cores_with({{name, "8"}}, 8), 8) << "bound to cores of its own";
    EXPECT_EQ(cores_with({{name, "8"}}, 32), 8) << "bound to a socket";
    EXPECT_EQ(cores_with({{name, "8"}}, 16, 16), 2) << "the launcher is confined";
    EXPECT_EQ(cores_with({{name, "8"}}, 64, 0), 8) << "the launcher is unknown";
    EXPECT_EQ(cores_with({{name, "8"}}, 64, 64, 24), 3) << "in a container";
    EXPECT_EQ(cores_with({{name, "100"}}), 1);
  }
}

TEST(Cores, SlurmCountsTheTasksOfThisNode) {
  const auto on_node = [](const char* node, std::size_t affinity) {
    return cores_with({{"SLURM_STEP_TASKS_PER_NODE", "4(x2),2,1"},
                       {"SLURM_NODEID", node},
                       {"SLURM_CPUS_ON_NODE", "32"}},
                      affinity);
  };
  EXPECT_EQ(on_node("1", 32), 8);
  EXPECT_EQ(on_node("1", 8), 8);
  EXPECT_EQ(on_node("2", 64), 16);
  EXPECT_EQ(on_node("3", 32), 32);
  EXPECT_EQ(on_node("4", 32), 32);
  EXPECT_EQ(cores_with({{"SLURM_TASKS_PER_NODE", "8"}, {"SLURM_CPUS_ON_NODE", "64"}}), 64)
      << "a batch script";
}

TEST(Cores, NestedLaunchersDivideOnceEach) {
  Variables variables{
      {"SLURM_STEP_TASKS_PER_NODE", "4"}, {"SLURM_CPUS_ON_NODE", "64"}, {"LOCAL_WORLD_SIZE", "4"}};
  EXPECT_EQ(cores_with(variables, 16, 16), 16);
  variables["TORCHELASTIC_RUN_ID"] = "none";
  EXPECT_EQ(cores_with(variables, 16, 16), 4);
  EXPECT_EQ(cores_with(variables), 4);
}

TEST(Cores, MalformedVariablesAreIgnored) {
  for (const char* name : {"LOCAL_WORLD_SIZE", "SLURM_STEP_TASKS_PER_NODE"}) {
    for (const char* value :
         {"", "0", "-2", "two", "2.5", "4(x", "4(x0)", "4(x2", ",", "99999999999999999999"}) {
      EXPECT_EQ(cores_with({{name, value}}), 64) << name << '=' << value;
    }
  }
}

}  // namespace
}  // namespace zj
