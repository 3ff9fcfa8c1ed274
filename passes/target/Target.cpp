#include "passes/target/Target.h"

#include "llvm/ADT/StringExtras.h"

namespace oc {

/// Linux with either C library may run on the build machine itself.
static bool mayBeHost(const Platform &platform) {
  return platform.architecture == Platform::host().architecture &&
         platform.system != System::Windows;
}

llvm::Expected<Target> Target::choose(StringRef triple, StringRef cpuNames,
                                      bool usesHalves) {
  Target target{Platform::find(triple)};
  if (!target.platform && !triple.empty())
    return llvm::createStringError("unknown target '" + triple + "'; choose " +
                                   Platform::listNames());
  SmallVector<StringRef> names;
  for (StringRef name : llvm::split(cpuNames, ','))
    if (name.trim() == "host" && target.platform &&
        !mayBeHost(*target.platform))
      target.platform->usualCpus.split(names, ',');
    else
      names.push_back(name.trim());

  for (StringRef name : names) {
    const Cpu *cpu = Cpu::find(name, usesHalves);
    if (!cpu)
      return llvm::createStringError("unknown CPU '" + name +
                                     "'; choose host, " + Cpu::listNames());
    if (!target.platform)
      target.platform = &Platform::usualFor(cpu->architecture);
    if (cpu->architecture != target.platform->architecture)
      return llvm::createStringError(
          "CPU '" + name + "' is not one for " + target.platform->name +
          "; choose " + Cpu::listNames(target.platform->architecture));
    target.cpus.push_back(cpu);
  }
  llvm::sort(target.cpus);
  target.cpus.erase(llvm::unique(target.cpus), target.cpus.end());
  return target;
}

} // namespace oc
