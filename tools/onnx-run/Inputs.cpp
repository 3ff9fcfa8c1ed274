#include "tools/onnx-run/Inputs.h"

#include "tools/onnx-run/Files.h"
#include "tools/onnx-run/csv/Sheet.h"

#include "llvm/ADT/SetOperations.h"
#include "llvm/Support/FileSystem.h"

namespace oc {

using onnx_compile::CompileOptions;
using onnx_compile::Model;
namespace fs = std::filesystem;

/// A dynamic size that `--dim` or `--shape` does not give is 1.
static std::vector<int64_t> seededShape(const OcValueInfo &info,
                                        const CompileOptions &options) {
  std::vector<int64_t> shape;
  for (const OcDim &dim : ArrayRef(info.dims, info.rank)) {
    auto given =
        dim.symbol ? options.dims.find(dim.symbol) : options.dims.end();
    shape.push_back(given != options.dims.end() ? given->second
                    : dim.symbol                ? 1
                                                : dim.size);
  }
  if (auto given = options.shapes.find(info.name);
      given != options.shapes.end()) {
    shape.resize(given->second.size(), 1);
    for (auto [size, wanted] : llvm::zip_equal(shape, given->second))
      size = wanted < 0 ? size : wanted;
  }
  return shape;
}

std::set<StringRef> dynamicSizes(std::span<const OcValueInfo> values) {
  std::set<StringRef> symbols;
  for (const OcValueInfo &value : values)
    for (const OcDim &dim : ArrayRef(value.dims, value.rank))
      if (dim.symbol)
        symbols.insert(dim.symbol);
  return symbols;
}

/// The keys of a map count from 0.
static std::vector<Array> seedInput(const Port &port,
                                    const CompileOptions &options,
                                    std::mt19937_64 &generator) {
  if (!port.isMap())
    requireTensor(port);
  std::vector<Array> arrays;
  arrays.push_back(Array::random(
      port.infos[0].type, seededShape(port.infos[0], options), generator));
  if (!port.isMap())
    return arrays;
  Array keys{"", port.infos[1].type, {arrays[0].shape.back()}};
  for (int64_t key = 0; key < keys.shape[0]; ++key)
    if (keys.type == OC_STRING)
      keys.appendString(std::to_string(key));
    else
      keys.appendBits(key);
  arrays.push_back(std::move(keys));
  return arrays;
}

/// None, unless `--dim` gives a size that only states have.
static std::vector<Array> seedStates(const Flags &flags,
                                     const CompileOptions &options,
                                     const Model &model) {
  std::set<StringRef> ownSizes = dynamicSizes(model.states());
  llvm::set_subtract(ownSizes, dynamicSizes(model.inputs()));
  auto isSized = [&](StringRef name) {
    return options.dims.contains(name.str());
  };
  std::vector<Array> states;
  std::mt19937_64 generator(flags.seed);
  if (llvm::any_of(ownSizes, isSized))
    for (const OcValueInfo &state : model.states())
      states.push_back(
          Array::random(state.type, seededShape(state, options), generator));
  return states;
}

/// Consumes "NAME=" for one of the inputs, and gives its number.
static std::optional<size_t> consumeName(StringRef &argument,
                                         ArrayRef<Port> ports) {
  for (auto [number, port] : llvm::enumerate(ports))
    if (argument.consume_front(port.name() + "="))
      return number;
  return std::nullopt;
}

std::vector<std::string> inputFiles(const Flags &flags, const Model &model) {
  std::vector<Port> ports = Port::group(model.inputs());
  std::vector<std::string> files;
  for (StringRef argument : flags.files) {
    consumeName(argument, ports);
    files.push_back(argument.str());
  }
  return files;
}

namespace {
/// A file, and the numbers of the inputs that it gives.
struct Source {
  fs::path path;
  std::vector<size_t> inputs;
};
} // namespace

/// A file without a name is for the next input. If only one of those is a
/// table, it is for all the inputs that have no other file.
static std::vector<Source> assignFiles(const Flags &flags,
                                       ArrayRef<Port> ports) {
  bool hasSharedTable =
      llvm::count_if(flags.files, [&](StringRef argument) {
        return !consumeName(argument, ports) && isTable(argument.str());
      }) == 1;
  auto refuseAsExtra = [](StringRef file) {
    throw UsageError("no input of the model is left for '" + file.str() + "'");
  };
  std::vector<Source> sources;
  std::vector<bool> isGiven(ports.size());
  Source table;
  size_t next = 0;
  for (StringRef argument : flags.files) {
    std::optional<size_t> named = consumeName(argument, ports);
    if (!named && argument.contains('=') && !llvm::sys::fs::exists(argument))
      throw UsageError("the model has no input '" +
                       argument.split('=').first.str() + "'");
    size_t number = named.value_or(next);
    next = number + 1;
    if (!named && hasSharedTable && isTable(argument.str())) {
      table.path = argument.str();
      continue;
    }
    if (number >= ports.size() || isGiven[number])
      refuseAsExtra(argument);
    isGiven[number] = true;
    sources.push_back({argument.str(), {number}});
  }

  std::string folder = flags.inputs.empty() ? flags.testData : flags.inputs;
  for (auto [number, port] : llvm::enumerate(ports)) {
    if (isGiven[number])
      continue;
    if (hasSharedTable) {
      if (!port.isOptional() || !port.isSequence())
        table.inputs.push_back(number);
    } else if (fs::path file = numberedFile(folder, "input", number);
               !folder.empty() && (!port.isOptional() || fs::exists(file))) {
      sources.push_back({file, {number}});
    }
  }
  if (hasSharedTable && table.inputs.empty())
    refuseAsExtra(table.path.native());
  if (hasSharedTable)
    sources.push_back(table);
  return sources;
}

/// A list in a flag is a line of CSV, so a name with a comma takes quotes.
static void appendNames(std::vector<std::string> &names, StringRef list) {
  csv::Record record;
  if (!csv::RecordReader{list}.read(record) || record.misquoted)
    throw UsageError("'" + list.str() + "' is no list of columns");
  for (const csv::Field &field : record.fields)
    names.push_back(field.isQuoted ? field.value()
                                   : csv::trimmed(field.text).str());
}

/// What `--columns` gives, by the input's number.
static std::map<size_t, std::vector<std::string>>
chooseColumns(const Flags &flags, ArrayRef<Port> ports,
              ArrayRef<Source> sources) {
  std::vector<size_t> fromTables;
  for (const Source &source : sources)
    if (isTable(source.path))
      llvm::append_range(fromTables, source.inputs);
  if (fromTables.empty() &&
      (!flags.columns.empty() || !flags.droppedColumns.empty() ||
       !flags.header.empty() || flags.decimal.getNumOccurrences() ||
       flags.emptyRows.getNumOccurrences()))
    throw UsageError(
        "--columns, --drop-columns, --header, --decimal and --empty-rows "
        "need a CSV file from --input");
  std::map<size_t, std::vector<std::string>> columns;
  for (StringRef argument : flags.columns) {
    StringRef list = argument;
    std::optional<size_t> named = consumeName(list, ports);
    if (named ? !llvm::is_contained(fromTables, *named) : fromTables.size() > 1)
      throw UsageError("--columns '" + argument.str() +
                       "' must start with INPUT=, for an input that a CSV "
                       "file gives");
    appendNames(columns[named.value_or(fromTables[0])], list);
  }
  return columns;
}

static csv::Options tableOptions(const Flags &flags, const fs::path &path) {
  csv::Options options{.emptyRows = flags.emptyRows};
  if (StringRef line = flags.header; flags.header.getNumOccurrences()) {
    size_t &number = options.headerLine.emplace(0);
    if (line != "none" && (line.getAsInteger(10, number) || number == 0))
      throw UsageError("--header takes a line's number from 1, or 'none'");
  }
  if (flags.decimal.getNumOccurrences())
    options.decimalMark = static_cast<char>(flags.decimal.getValue());
  if (flags.emptyText.getNumOccurrences())
    options.emptyText = flags.emptyText;
  for (StringRef list : flags.droppedColumns)
    appendNames(options.droppedColumns, list);
  options.note = [path](const std::string &text) {
    llvm::errs() << path.native() << ": note: " << text << '\n';
  };
  return options;
}

static csv::Target targetFor(const Port &port, const CompileOptions &options) {
  if (port.infos.size() > 1)
    requireTensor(port);
  const OcValueInfo &info = port.infos[0];
  csv::Target target{info.name, info.type};
  target.isOptional = port.isOptional();
  for (const OcDim &dim :
       ArrayRef(info.dims, info.rank).drop_front(port.isOptional()))
    target.shape.push_back(dim.size);
  if (auto given = options.shapes.find(info.name);
      given != options.shapes.end())
    for (auto [size, wanted] : llvm::zip(target.shape, given->second))
      size = size < 0 ? wanted : size;
  return target;
}

static std::vector<Contents> readInputs(const Flags &flags,
                                        const CompileOptions &options,
                                        ArrayRef<Port> ports) {
  std::vector<Source> sources = assignFiles(flags, ports);
  auto columns = chooseColumns(flags, ports, sources);
  std::vector<Contents> given(ports.size());
  for (const Source &source : sources) {
    if (!isTable(source.path)) {
      given[source.inputs[0]] = readValue(ports[source.inputs[0]], source.path);
      continue;
    }
    blaming(source.path, [&] {
      std::vector<csv::Target> targets;
      for (size_t number : source.inputs) {
        csv::Target &target =
            targets.emplace_back(targetFor(ports[number], options));
        target.columns = columns[number];
        target.isOptional &= source.inputs.size() > 1;
      }
      auto arrays = csv::readTable(readFile(source.path)->getBuffer(), targets,
                                   tableOptions(flags, source.path));
      for (auto [number, array] : llvm::zip_equal(source.inputs, arrays))
        if (array)
          given[number].emplace().push_back(std::move(*array));
    });
  }
  return given;
}

Arguments gatherArguments(const Flags &flags, const CompileOptions &options,
                          const Model &model) {
  std::vector<Port> ports = Port::group(model.inputs());
  std::vector<Contents> given = readInputs(flags, options, ports);
  bool readsTable = llvm::any_of(inputFiles(flags, model), isTable);
  return blaming(flags.model.getValue(), [&] {
    Arguments arguments{{}, seedStates(flags, options, model)};
    std::mt19937_64 generator(flags.seed);
    for (auto [port, contents] : llvm::zip_equal(ports, given)) {
      if (!contents && !port.isOptional()) {
        contents = seedInput(port, options, generator);
        if (readsTable)
          llvm::errs() << flags.model << ": note: no file gives input '"
                       << printable(port.name()) << "', so it is random\n";
      }
      std::ranges::move(port.pack(std::move(contents)),
                        std::back_inserter(arguments.inputs));
    }
    return arguments;
  });
}

} // namespace oc
