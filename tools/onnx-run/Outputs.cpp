#include "tools/onnx-run/Outputs.h"

#include "lib/output/StagedFile.h"
#include "tools/onnx-run/Files.h"

#include "llvm/ADT/Sequence.h"

#include <list>

namespace oc {

namespace fs = std::filesystem;

/// The first few of `count` items, between commas.
static void printFirst(raw_ostream &os, size_t count,
                       function_ref<void(size_t)> print) {
  constexpr size_t shown = 6;
  llvm::interleaveComma(llvm::seq(std::min(count, shown)), os, print);
  os << (count > shown ? ", ..." : "");
}

static void printArray(raw_ostream &os, const Array &array) {
  os << printable(array.name) << ": " << array.describe()
     << (array.size() ? " = " : "");
  printFirst(os, array.size(), [&](size_t i) { os << array.spell(i); });
  os << '\n';
}

/// Of a sequence, only the first map.
static void printMaps(raw_ostream &os, const Array &values, const Array &keys) {
  bool isSequence = values.shape.size() == 2;
  int64_t count = isSequence ? values.shape[0] : 1;
  os << printable(values.name) << ": "
     << (isSequence ? std::to_string(count) + " map(s)" : "map") << " of "
     << oc_type_info(keys.type).name << " to "
     << oc_type_info(values.type).name;
  if (count > 0) {
    printFirst(os << " = {", keys.size(), [&](size_t i) {
      os << keys.spell(i) << ": " << values.spell(i);
    });
    os << (count > 1 ? "}, ..." : "}");
  }
  os << '\n';
}

void printSummary(raw_ostream &os, const Result &result) {
  const Contents &contents = result.contents;
  if (!contents || contents->empty())
    os << printable(result.port.name()) << ": empty\n";
  else if (result.port.isMap())
    printMaps(os, contents->front(), contents->back());
  else
    for (const Array &array : *contents)
      printArray(os, array);
}

static bool savesTabs(const Flags &flags) {
  return StringRef(flags.saveOutputs).ends_with_insensitive(".tsv");
}

/// Whether `--save-outputs` names one table for all outputs, and no folder.
static bool savesOneTable(const Flags &flags) {
  const std::string &path = flags.saveOutputs;
  bool isCsv = flags.saveFormat == Format::Csv;
  if (isStream(path))
    return isCsv;
  return (StringRef(path).ends_with_insensitive(".csv") || savesTabs(flags)) &&
         (isCsv || !flags.saveFormat.getNumOccurrences()) &&
         !llvm::sys::fs::is_directory(path);
}

bool savesToStandardOutput(const Flags &flags) {
  return flags.saveOutputs == "-" && savesOneTable(flags);
}

static void printCsv(raw_ostream &os, const Flags &flags,
                     ArrayRef<Result> results) {
  std::vector<csv::Columns> outputs;
  for (const auto &[port, contents] : results) {
    if (port.isSequence())
      requireTensor(port);
    if (contents)
      outputs.push_back(
          {&contents->front(), port.isMap() ? &contents->back() : nullptr});
  }
  csv::printTable(os, outputs, static_cast<char>(flags.saveDecimal.getValue()),
                  savesOneTable(flags) && savesTabs(flags));
}

namespace {
struct OutputFile {
  fs::path path;
  std::function<void(raw_ostream &)> print;
};
} // namespace

static std::vector<OutputFile> planFiles(const Flags &flags,
                                         ArrayRef<Result> results) {
  fs::path destination = flags.saveOutputs.getValue();
  if (savesOneTable(flags))
    return {{destination, [&flags, results](raw_ostream &os) {
               printCsv(os, flags, results);
             }}};
  std::vector<OutputFile> files;
  for (size_t number = 0; number < results.size(); ++number) {
    const Result &result = results[number];
    std::string stem = destination / ("output_" + std::to_string(number));
    switch (flags.saveFormat) {
    case Format::Protobuf:
      files.push_back({stem + ".pb", [&](raw_ostream &os) {
                         os << result.port.serialize(result.contents);
                       }});
      break;
    case Format::Npy:
      files.push_back({stem + ".npy", [&](raw_ostream &os) {
                         if (!result.port.isMap())
                           requireTensor(result.port);
                         printNpy(os, result.contents->front());
                       }});
      if (result.port.isMap())
        files.push_back({keysFile(files.back().path), [&](raw_ostream &os) {
                           printNpy(os, result.contents->back());
                         }});
      break;
    case Format::Csv:
      files.push_back({stem + ".csv",
                       [&](raw_ostream &os) { printCsv(os, flags, result); }});
    }
  }
  return files;
}

void saveResults(const Flags &flags, ArrayRef<Result> results,
                 ArrayRef<std::string> inputFiles) {
  std::vector<OutputFile> files = planFiles(flags, results);
  std::list<StagedFile> staged;
  for (const auto &[path, print] : files)
    blaming(path, [&] {
      for (const std::string &input : inputFiles)
        if (isTable(path) && llvm::sys::fs::equivalent(path.native(), input))
          throw Error("this is the input '" + input +
                      "'; save the outputs under another name");
      if (isStream(path.native()))
        return writeOutput(path.native(), print);
      if (path.has_parent_path())
        throwIfError(llvm::errorCodeToError(
            llvm::sys::fs::create_directories(path.parent_path().native())));
      staged.emplace_back(path.native(), print);
    });
  blaming(flags.saveOutputs.getValue(),
          [&] { llvm::for_each(staged, std::mem_fn(&StagedFile::commit)); });
}

} // namespace oc
