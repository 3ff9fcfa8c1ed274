#include "provider/Compiler.h"

#include "provider/Process.h"
#include "provider/cache/Sha256.h"

#include <format>
#include <sstream>

namespace oc::provider {

using onnx_compile::Model;

bool Refusal::blames(std::string_view node) const {
  return std::strstr(what(), std::format("node '{}' (", node).c_str());
}

Compiler::Compiler(const fs::path &prefix, std::vector<std::string> flags)
    : program(prefix / "bin/onnx-compile"), flags(std::move(flags)),
      digest(cache.digestOf(prefix / "lib/libonnx_compile.so")) {}

std::string Compiler::listOperators() {
  std::string name = digest + ".operators";
  if (std::optional<std::string> known = cache.recall(name))
    return *known;
  Outcome listed =
      runProcess({program, "--list-operators"}, cache.makeScratch().path);
  if (!listed.succeeded || listed.output.empty())
    throw Error("the compiler lists no operators: " + listed.errors);
  cache.store(name, listed.output);
  return listed.output;
}

static std::string readCpuFeatures() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (line.starts_with("flags") || line.starts_with("Features"))
      return line;
  return "";
}

std::string Compiler::keyOf(const WrittenModel &model) const {
  static const std::string cpuFeatures = readCpuFeatures();
  Sha256 hash;
  auto addPart = [&](std::string_view part) {
    hash.add(std::format("{}:", part.size()));
    hash.add(part);
  };
  addPart(digest);
  addPart(cpuFeatures);
  for (const std::string &flag : flags)
    addPart(flag);
  addPart(model.proto);
  for (std::string_view weights : model.data)
    addPart(weights);
  return hash.finish();
}

std::optional<Model> Compiler::find(const std::string &key) {
  if (std::optional<std::string> messages = cache.recall(key + ".refusal"))
    throw Refusal(*messages);
  return cache.findLibrary(key);
}

/// The messages on one line, without the name of a file that will be gone.
static std::string condense(const std::string &errors, const fs::path &file) {
  std::string start = file.string() + ": ", result;
  std::istringstream lines(errors);
  for (std::string line; std::getline(lines, line);)
    result += (result.empty() ? "" : "; ") +
              line.substr(line.starts_with(start) ? start.size() : 0);
  return result;
}

Model Compiler::add(const std::string &key, const WrittenModel &model) {
  TemporaryFolder scratch = cache.makeScratch();
  fs::path source = scratch.path / "model.onnx", built = scratch.path / "built";
  writeFile(source, model.proto);
  writeFile(scratch.path / WrittenModel::dataFile, model.data);
  fs::create_directory(built);
  auto run = [&](std::vector<std::string> command) {
    command.insert(command.begin(), {program, source});
    command.insert(command.end(), flags.begin(), flags.end());
    return runProcess(command, scratch.path);
  };
  Outcome compiled = run({"-o", built / Cache::libraryFile});
  if (compiled.succeeded)
    return cache.addLibrary(key, built);

  // A failure that is no node's, such as a full disk, may not happen again.
  std::string messages = condense(compiled.errors, source);
  if (!messages.starts_with("error: node '"))
    throw Error(messages);
  // A compilation stops at the first such node, and a check goes on.
  if (Outcome checked = run({"--check"});
      checked.errors.starts_with(compiled.errors))
    messages = condense(checked.errors, source);
  cache.store(key + ".refusal", messages);
  throw Refusal(messages);
}

Model Compiler::compile(const WrittenModel &model) {
  std::string key = keyOf(model);
  std::optional<Model> library = find(key);
  if (library)
    return *library;
  {
    // One thread compiles, and those that want the same model wait for it.
    LockedFile turn = cache.lock(key);
    library = find(key);
    if (!library)
      library = add(key, model);
  }
  cache.makeRoom();
  return *library;
}

} // namespace oc::provider
